inline size_t nbytes(const torch::stable::Tensor& tensor) {
  STD_TORCH_CHECK(
      tensor.layout() != torch::headeronly::Layout::Sparse,
      "nbytes is not defined for sparse tensors.");
  return tensor.numel() * tensor.element_size();
}
