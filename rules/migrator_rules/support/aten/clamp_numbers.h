// `self` clamped between numbers; with `in_place`, `self` is written.
inline torch::stable::Tensor clamp_numbers(
    bool in_place,
    const torch::stable::Tensor& self,
    const std::optional<stable_compat::Scalar>& min,
    const std::optional<stable_compat::Scalar>& max) {
  const auto dtype = stable_compat::number_dtype(self.scalar_type(), {min, max});
  const auto clamp = [&](const char* name, const torch::stable::Tensor& tensor) {
    return stable_compat::tensor_op(
        name,
        "Tensor",
        tensor,
        stable_compat::number_as(self, dtype, min),
        stable_compat::number_as(self, dtype, max));
  };
  if (!stable_compat::records_grad({self})) {
    return clamp(in_place ? "aten::clamp_" : "aten::clamp", self);
  }
  // Tensor bounds give another gradient at a bound and at NaN. With numbers it
  // flows only inside the bounds, and before torch 2.14 also at them.
  const bool is_strict = aoti_torch_abi_version() >= 0x020e000000000000;
  auto result = clamp("aten::clamp", stable_compat::tensor_op("aten::detach", "", self));
  const auto compared = [&](const char* name, const Scalar& bound) {
    return stable_compat::number_op(name, "Tensor", self, bound);
  };
  const char* above = is_strict ? "aten::gt" : "aten::ge";
  const char* below = is_strict ? "aten::lt" : "aten::le";
  auto inside = min ? compared(above, *min) : compared(below, *max);
  if (min && max) {
    inside = stable_compat::tensor_op("aten::logical_and", "", inside, compared(below, *max));
  }
  result = stable_compat::tensor_op("aten::where", "self", inside, self, result);
  if (in_place) {
    stable_compat::write_back(self, result);
  }
  return result;
}
