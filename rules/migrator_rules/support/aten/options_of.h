// The dtype, device and layout of `tensor`.
inline stable_compat::TensorOptions options_of(
    const torch::stable::Tensor& tensor) {
  int32_t layout = 0;
  stable_compat::check_shim(
      aoti_torch_get_layout(tensor.get(), &layout), "layout");
  return TensorOptions(tensor.scalar_type())
      .device(tensor.device())
      .layout(torch::stable::detail::to<torch::headeronly::Layout>(
          torch::stable::detail::from(layout)));
}
