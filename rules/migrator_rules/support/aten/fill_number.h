// Sets every element to `number`. torch::stable::fill_ takes a double, which
// rounds large integers and does not wrap into unsigned types.
inline torch::stable::Tensor fill_number(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& number) {
  using torch::headeronly::ScalarType;
  if (number.kind() == NumberKind::Complex &&
      stable_compat::number_kind(self) != NumberKind::Complex) {
    const bool is_bool = self.scalar_type() == ScalarType::Bool;
    return torch::stable::fill_(self, is_bool ? number.toBool() : number.toDouble());
  }
  if (number.isFloatingPoint() ||
      (number.isIntegral(true) && number.fitsDouble() && number.toLong() >= 0)) {
    return torch::stable::fill_(self, number.toDouble());
  }
  const auto dtype = self.scalar_type();
  const bool narrow = dtype == ScalarType::Char || dtype == ScalarType::Short ||
      dtype == ScalarType::Int || dtype == ScalarType::Half;
  if (narrow) { // in range a double is exact, and out of range it throws
    return torch::stable::fill_(self, number.toDouble());
  }
  if (dtype == ScalarType::Byte) {
    return torch::stable::fill_(self, number.to<uint8_t>());
  }
  return stable_compat::tensor_op(
      "aten::fill_", "Tensor", self, stable_compat::number_tensor(number));
}
