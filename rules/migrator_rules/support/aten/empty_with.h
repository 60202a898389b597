// An uninitialised tensor with the given options.
inline torch::stable::Tensor empty_with(
    torch::headeronly::IntHeaderOnlyArrayRef size,
    const stable_compat::TensorOptions& options) {
  return torch::stable::empty(
      size,
      options.dtype_opt(),
      options.layout_opt(),
      options.device_opt(),
      options.pinned_memory_opt());
}
