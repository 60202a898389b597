// `number` where `condition` holds, and `other` elsewhere.
inline torch::stable::Tensor number_where(
    const torch::stable::Tensor& condition,
    const stable_compat::Scalar& number,
    const torch::stable::Tensor& other) {
  const auto chosen = stable_compat::number_as(other, other.scalar_type(), number);
  return stable_compat::tensor_op("aten::where", "self", condition, chosen, other);
}
