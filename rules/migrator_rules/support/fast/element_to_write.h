// `self[i][j]...` in one op. A trace would record the strides of `self`.
template <typename... Index>
torch::stable::Tensor element_to_write(const torch::stable::Tensor& self, const Index&... index) {
  const std::array<int64_t, sizeof...(Index)> indices{static_cast<int64_t>(index)...};
  if (!stable_compat::is_plain_element(self, indices)) {
    return stable_compat::selected(self, indices);
  }
  const std::optional<int64_t> offset = std::inner_product(
      indices.begin(), indices.end(), self.strides().begin(), self.storage_offset());
  const torch::headeronly::IntHeaderOnlyArrayRef none;
  return stable_compat::tensor_op("aten::as_strided", "", self, none, none, offset);
}
