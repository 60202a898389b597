// Runs body(first, last) over the range. As in ATen, it uses torch's threads only
// in a build with OpenMP, and what the body throws reaches the caller unchanged.
template <typename Body>
void parallel_for(int64_t begin, int64_t end, int64_t grain_size, const Body& body) {
#ifdef _OPENMP
  std::atomic<bool> has_failed{false};
  std::exception_ptr failure;
  torch::stable::parallel_for(begin, end, grain_size, [&](int64_t first, int64_t last) {
    try {
      body(first, last);
    } catch (...) {
      if (!has_failed.exchange(true)) {
        failure = std::current_exception();
      }
    }
  });
  if (failure) {
    std::rethrow_exception(failure);
  }
#else
  static_cast<void>(grain_size);
  if (begin < end) {
    body(begin, end);
  }
#endif
}
