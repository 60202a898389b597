// `number` as a 0-dim tensor of the dtype of `tensor`, if that holds it exactly
// and is the dtype of their result. ATen's CPU kernels would first convert any
// other, which costs more than a tiny op.
inline std::optional<torch::stable::Tensor> number_like(
    const torch::stable::Tensor& tensor,
    const stable_compat::Scalar& number) {
  const bool is_whole = number.kind() == NumberKind::Integer;
  int32_t dtype = 0;
  if (!(is_whole || number.isFloatingPoint()) || !number.fitsDouble() || !tensor.is_cpu() ||
      !stable_compat::is_strided_layout(tensor) || aoti_torch_get_dtype(tensor.get(), &dtype)) {
    return std::nullopt;
  }
  const double value = number.toDouble();
  AtenTensorHandle made = nullptr;
  if (dtype == aoti_torch_dtype_float32()) {
    if (std::abs(value) <= FLT_MAX && static_cast<float>(value) == value) {
      aoti_torch_scalar_to_tensor_float32(static_cast<float>(value), &made);
    }
  } else if (dtype == aoti_torch_dtype_float64()) {
    aoti_torch_scalar_to_tensor_float64(value, &made);
  } else if (dtype == aoti_torch_dtype_int64() && is_whole) {
    aoti_torch_scalar_to_tensor_int64(number.toLong(), &made);
  } else if (dtype == aoti_torch_dtype_int32() && is_whole && std::abs(value) <= INT32_MAX) {
    aoti_torch_scalar_to_tensor_int32(static_cast<int32_t>(value), &made);
  }
  return made ? std::make_optional(torch::stable::Tensor(made)) : std::nullopt;
}
