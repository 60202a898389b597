// self ** exponent, with the exponents that ATen hands to other kernels.
inline torch::stable::Tensor pow_number(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& exponent) {
  const auto is = [&](double value) { return stable_compat::equals_number(exponent, value); };
  const auto dtype = stable_compat::number_dtype(self.scalar_type(), {exponent});
  STD_TORCH_CHECK(
      stable_compat::number_kind(dtype) >= NumberKind::Floating || exponent.toLong() >= 0,
      "Integers to negative integer powers are not allowed.");
  const auto base = dtype == self.scalar_type() ? self : torch::stable::to(self, dtype);
  if (is(1) || is(2)) {
    return is(1) ? torch::stable::clone(base) : stable_compat::tensor_op("aten::square", "", base);
  }
  const auto general = [&] {
    // The backward cannot subtract from a bool exponent.
    return stable_compat::number_op(
        "aten::pow", "Tensor_Tensor", base, exponent.isBoolean() ? exponent.toLong() : exponent);
  };
  const auto special = [&](const torch::stable::Tensor& x) -> std::optional<torch::stable::Tensor> {
    if (is(0)) {
      return torch::stable::fill_(torch::stable::empty_like(x), 1);
    }
    const char* root = is(0.5) ? "aten::sqrt"
        : is(-0.5)             ? "aten::rsqrt"
        : is(-1)               ? "aten::reciprocal"
                               : nullptr;
    if (!root || (x.is_cpu() && dtype == torch::headeronly::ScalarType::Half)) {
      return std::nullopt;
    }
    return stable_compat::tensor_op(root, "", x);
  };
  if (!stable_compat::records_grad({base})) {
    const auto result = special(base);
    return result ? *result : general();
  }
  // A copy lets the caller write to a result that backward has saved.
  if (is(0.5) && stable_compat::number_kind(dtype) == NumberKind::Floating) {
    if (const auto root = special(base)) {
      return torch::stable::clone(*root);
    }
  }
  // The gradient is the general one, and the values are the special ones.
  const auto result = torch::stable::clone(general());
  if (const auto values = special(stable_compat::tensor_op("aten::detach", "", base))) {
    auto target = stable_compat::tensor_op("aten::detach", "", result);
    torch::stable::copy_(target, *values);
  }
  return result;
}
