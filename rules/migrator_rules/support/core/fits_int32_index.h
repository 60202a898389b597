// Whether the count of elements and every element's offset stay below the limit.
inline bool fits_int32_index(
    const torch::stable::Tensor& tensor,
    int64_t limit = std::numeric_limits<int32_t>::max()) {
  if (tensor.numel() == 0) {
    return limit > 0;
  }
  int64_t last = 0;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    last += (tensor.size(dim) - 1) * tensor.stride(dim);
  }
  return tensor.numel() < limit && last < limit;
}
