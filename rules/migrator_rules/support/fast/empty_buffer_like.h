// `empty_like` for a tensor that is only used through its data pointer, so that
// no tracer needs to see where its sizes came from.
inline torch::stable::Tensor empty_buffer_like(const torch::stable::Tensor& self) {
  if (const auto size = stable_compat::plain_sizes(self)) {
    return stable_compat::made_on(
        aoti_torch_aten_new_empty, "aten::new_empty", self, *size, std::nullopt);
  }
  return torch::stable::empty_like(self);
}
