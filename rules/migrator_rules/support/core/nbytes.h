inline size_t nbytes(const torch::stable::Tensor& tensor) {
  return tensor.numel() * tensor.element_size();
}
