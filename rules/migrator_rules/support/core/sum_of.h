template <typename Iterator>
int64_t sum_of(Iterator first, Iterator last) {
  return std::accumulate(first, last, int64_t(0));
}

template <typename Integers>
int64_t sum_of(const Integers& values) {
  return sum_of(values.begin(), values.end());
}
