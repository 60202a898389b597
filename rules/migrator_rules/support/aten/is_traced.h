// Whether `tensor` stands in for a real one, as under torch.compile. A tensor
// made like it then gets no memory.
inline bool is_traced(const torch::stable::Tensor& tensor) {
  const void* data = nullptr;
  const auto probe = torch::stable::new_empty(
      tensor, {1}, std::nullopt, torch::headeronly::Layout::Strided);
  return torch_get_const_data_ptr(probe.get(), &data) != TORCH_SUCCESS || !data;
}
