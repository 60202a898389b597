// clamp, but without type promotion, and with no gradient at the bounds on any release.
inline torch::stable::Tensor hardtanh_numbers(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& min_val,
    const stable_compat::Scalar& max_val) {
  const auto kind = stable_compat::number_kind(self);
  STD_TORCH_CHECK(kind != NumberKind::Bool, "Bool inputs not supported for hardtanh");
  if (kind == NumberKind::Integer) {
    const int64_t min = min_val.toLong(), max = max_val.toLong();
    STD_TORCH_CHECK(
        self.scalar_type() != torch::headeronly::ScalarType::Byte || (min >= 0 && max >= 0),
        "cannot do hardtanh on an unsigned type with negative limits");
    return stable_compat::clamp_numbers(/*in_place=*/false, self, min, max);
  }
  if (!stable_compat::records_grad({self})) {
    return stable_compat::clamp_numbers(/*in_place=*/false, self, min_val, max_val);
  }
  const auto wide = self.element_size() < 4
      ? torch::stable::to(self, torch::headeronly::ScalarType::Float)
      : self;
  const auto outside = stable_compat::tensor_op(
      "aten::logical_or",
      "",
      stable_compat::number_op("aten::le", "Tensor", wide, min_val),
      stable_compat::number_op("aten::ge", "Tensor", wide, max_val));
  const auto clamped = stable_compat::clamp_numbers(
      /*in_place=*/false, stable_compat::tensor_op("aten::detach", "", self), min_val, max_val);
  return stable_compat::tensor_op("aten::where", "self", outside, clamped, self);
}
