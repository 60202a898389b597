// The tensor's device; none for a tensor that is undefined or absent.
inline std::optional<torch::stable::Device> device_of(
    const std::optional<torch::stable::Tensor>& tensor) {
  if (tensor && tensor->defined()) {
    return tensor->device();
  }
  return std::nullopt;
}
