// The blocks of a one-dimensional launch with a thread for each element.
inline int block_count(int64_t elements, int64_t threads = 1024) {
  STD_TORCH_CHECK(
      elements > 0,
      "CUDA kernel launch blocks must be positive, but got N=", elements);
  const int64_t blocks = stable_compat::ceil_div(elements, threads);
  STD_TORCH_CHECK(
      blocks <= std::numeric_limits<int>::max(),
      "Can't schedule too many blocks on CUDA device");
  return static_cast<int>(blocks);
}
