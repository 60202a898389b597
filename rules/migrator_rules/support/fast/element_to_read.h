// `self[i][j]...`, for `item` alone. Unlike select, slicing has a C shim of its
// own, which serves every device. It leaves dims of size 1.
template <typename... Index>
torch::stable::Tensor element_to_read(const torch::stable::Tensor& self, const Index&... index) {
  std::array<int64_t, sizeof...(Index)> indices{static_cast<int64_t>(index)...};
  if (!stable_compat::is_plain_element(self, indices)) {
    return stable_compat::selected(self, indices);
  }
  torch::stable::Tensor element = self;
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    int64_t end = indices[dim] + 1;
    AtenTensorHandle slice = nullptr;
    if (aoti_torch_cpu_slice_Tensor(element.get(), dim, &indices[dim], &end, 1, &slice)) {
      return stable_compat::selected(self, indices);
    }
    element = torch::stable::Tensor(slice);
  }
  return element;
}
