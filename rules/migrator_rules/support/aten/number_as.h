// `number` as a 0-dim tensor of `dtype`, on the device of `like`.
inline torch::stable::Tensor number_as(
    const torch::stable::Tensor& like,
    torch::headeronly::ScalarType dtype,
    const stable_compat::Scalar& number) {
  const auto made = torch::stable::new_empty(like, {}, dtype);
  if (stable_compat::number_kind(dtype) < NumberKind::Floating) {
    return stable_compat::fill_number(made, number);
  }
  // A bound beyond the range of half precision is infinite, not an error.
  const auto rounded =
      torch::stable::to(stable_compat::number_tensor(number), dtype);
  return stable_compat::tensor_op("aten::fill_", "Tensor", made, rounded);
}

inline std::optional<torch::stable::Tensor> number_as(
    const torch::stable::Tensor& like,
    torch::headeronly::ScalarType dtype,
    const std::optional<stable_compat::Scalar>& number) {
  if (!number) {
    return std::nullopt;
  }
  return number_as(like, dtype, *number);
}
