template <typename Iterator>
int64_t product_of(Iterator first, Iterator last) {
  return std::accumulate(first, last, int64_t(1), std::multiplies<>());
}

template <typename Integers>
int64_t product_of(const Integers& values) {
  return product_of(values.begin(), values.end());
}
