// What `at::CPU(dtype)` and `at::CUDA(dtype)` mean as options.
inline stable_compat::TensorOptions options_on(
    torch::headeronly::DeviceType type,
    torch::headeronly::ScalarType dtype) {
  return TensorOptions(dtype).device(type).layout(
      torch::headeronly::Layout::Strided);
}
