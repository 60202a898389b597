inline void check_device_type(
    const char* from,
    torch::headeronly::HeaderOnlyArrayRef<torch::stable::Tensor> tensors,
    torch::headeronly::DeviceType type) {
  for (const auto& tensor : tensors) {
    STD_TORCH_CHECK(
        !tensor.defined() || stable_compat::is_on(tensor, type),
        "Expected tensor to have ", stable_compat::show_device(type),
        " DeviceType, but got tensor with ", stable_compat::show_device(tensor.device().type()),
        " DeviceType (while checking arguments for ", from, ")");
  }
}
