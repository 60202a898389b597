// Reduces each thread's part with reduce(first, last, identity), and then folds
// the threads' results in order. Without threads nothing is folded.
template <typename T, typename Reduce, typename Combine>
T parallel_reduce(
    int64_t begin,
    int64_t end,
    int64_t grain_size,
    const T identity,
    const Reduce& reduce,
    [[maybe_unused]] const Combine& combine) {
  STD_TORCH_CHECK(grain_size >= 0, "Expected grain_size >= 0 to be true, but got false.");
#ifdef _OPENMP
  const int threads = stable_compat::thread_count();
  if (threads > 1 && end - begin > grain_size) {
    // Not a vector, whose bools would share a word between threads.
    std::deque<T> parts(threads, identity);
    stable_compat::parallel_for(begin, end, grain_size, [&](int64_t first, int64_t last) {
      parts[stable_compat::thread_index()] = reduce(first, last, identity);
    });
    return std::accumulate(
        parts.begin(), parts.end(), identity, [&](T sum, T part) -> T { return combine(sum, part); });
  }
#endif
  return begin < end ? T(reduce(begin, end, identity)) : identity;
}
