// self *= number. In half precision on the CPU, ATen's in-place form rounds the
// number first, which its functional form does not.
inline void mul_number_into(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& number) {
  const bool rounds = number.kind() != NumberKind::Complex && self.is_cpu() &&
      self.element_size() == 2 &&
      stable_compat::number_kind(self) == NumberKind::Floating;
  stable_compat::with_number(self, number, [&](const auto& tensor, auto factor) {
    if (rounds) {
      factor = torch::stable::to(factor, self.scalar_type());
    }
    return stable_compat::tensor_op("aten::mul_", "Tensor", tensor, factor);
  });
}
