// self ** exponent, with the exponents that ATen hands to other kernels.
inline torch::stable::Tensor pow_number(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& exponent) {
  const double power = exponent.toDouble();
  const auto dtype = stable_compat::number_dtype(self.scalar_type(), {exponent});
  STD_TORCH_CHECK(
      power >= 0 || stable_compat::number_kind(dtype) >= NumberKind::Floating,
      "Integers to negative integer powers are not allowed.");
  const char* shortcut = power == 2 ? "aten::square"
      : power == 0.5                ? "aten::sqrt"
      : power == -0.5               ? "aten::rsqrt"
      : power == -1                 ? "aten::reciprocal"
                                    : nullptr;
  const bool general = power != 2 && self.is_cpu() &&
      dtype == torch::headeronly::ScalarType::Half;
  if (shortcut == nullptr || general) {
    // The backward cannot subtract from a bool exponent.
    const bool widen =
        exponent.isBoolean() && dtype != torch::headeronly::ScalarType::Bool;
    return stable_compat::number_op(
        "aten::pow", "Tensor_Tensor", self, widen ? exponent.toLong() : exponent);
  }
  return stable_compat::tensor_op(
      shortcut,
      "",
      dtype == self.scalar_type() ? self : torch::stable::to(self, dtype));
}
