// The sizes of `tensor`, if a new tensor of those sizes gets its very strides.
// `is_contiguous` ignores the stride of a dim of size 1, which empty_like keeps.
inline std::optional<torch::headeronly::IntHeaderOnlyArrayRef> plain_sizes(
    const torch::stable::Tensor& tensor) {
  int64_t *sizes = nullptr, *strides = nullptr;
  if (!stable_compat::is_strided_layout(tensor) || aoti_torch_get_sizes(tensor.get(), &sizes) ||
      aoti_torch_get_strides(tensor.get(), &strides)) {
    return std::nullopt;
  }
  const auto rank = static_cast<size_t>(tensor.dim());
  int64_t count = 1;
  for (size_t dim = rank; dim-- > 0; count *= sizes[dim]) {
    if (strides[dim] != count || sizes[dim] == 0) {
      return std::nullopt;
    }
  }
  return torch::headeronly::IntHeaderOnlyArrayRef(sizes, rank);
}
