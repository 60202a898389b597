// `zeros_like` for a tensor that is only used through its data pointer.
inline torch::stable::Tensor zeros_buffer_like(const torch::stable::Tensor& self) {
  if (const auto size = stable_compat::plain_sizes(self)) {
    return stable_compat::zeros_on(self, *size);
  }
  const auto none = std::nullopt;
  return stable_compat::tensor_op("aten::zeros_like", "", self, none, none, none, none, none);
}
