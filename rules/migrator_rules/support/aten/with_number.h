// Calls `op(tensor, operand)`, where the operand is `number` as a tensor that
// promotes as the plain number does. It keeps its full value, which the kernels
// for half precision read.
template <typename Op>
torch::stable::Tensor with_number(
    const torch::stable::Tensor& tensor,
    const stable_compat::Scalar& number,
    const Op& op) {
  // Between 0-dim floats, an `alpha` would widen a forward-mode tangent to double.
  if (tensor.dim() > 0 || stable_compat::number_kind(tensor) == NumberKind::Integer) {
    if (const auto alike = stable_compat::number_like(tensor, number)) {
      return op(tensor, *alike);
    }
  }
  auto operand = stable_compat::number_tensor(number);
  if (number.kind() >= NumberKind::Floating &&
      stable_compat::number_kind(tensor) < NumberKind::Floating) {
    operand = torch::stable::to(
        operand, stable_compat::number_dtype(tensor.scalar_type(), {number}));
  }
  if (tensor.dim() > 0) {
    return op(tensor, operand);
  }
  // Between two 0-dim tensors the operand's dtype would count, so lend a dim.
  return stable_compat::tensor_op(
      "aten::_unsafe_view",
      "",
      op(torch::stable::unsqueeze(tensor, 0), operand),
      torch::headeronly::IntHeaderOnlyArrayRef());
}
