// The strides of a contiguous tensor.
inline std::vector<int64_t> dense_strides(
    torch::headeronly::IntHeaderOnlyArrayRef sizes) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim-- > 1;) {
    strides[dim - 1] = strides[dim] * (sizes[dim] > 1 ? sizes[dim] : 1);
  }
  return strides;
}
