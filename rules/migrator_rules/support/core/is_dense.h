// Whether the elements fill a block of memory once each, in any order of the
// dimensions.
inline bool is_dense(const torch::stable::Tensor& tensor) {
  if (tensor.numel() == 0) {
    return true;
  }
  const auto sizes = tensor.sizes();
  const auto strides = tensor.strides();
  // Each step finds the dimension that continues the block so far.
  for (int64_t block = 1; block < tensor.numel();) {
    size_t dim = 0;
    while (dim < sizes.size() && (sizes[dim] == 1 || strides[dim] != block)) {
      ++dim;
    }
    if (dim == sizes.size()) {
      return false;
    }
    block *= sizes[dim];
  }
  return true;
}
