// What `tensor.type()` means as options: it names no device index.
inline stable_compat::TensorOptions options_of_type(
    const torch::stable::Tensor& tensor) {
  return stable_compat::options_of(tensor).device(tensor.device().type());
}
