// self + alpha * other. ATen's `add` takes a Scalar, which cannot cross the
// stable ABI, so floats go through `subtract` and integers through `sum`.
inline torch::stable::Tensor add_dense(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& other,
    const stable_compat::Scalar& alpha) {
  using torch::headeronly::ScalarType;
  using torch::stable::Tensor;
  const auto left = stable_compat::number_kind(self);
  const auto right = stable_compat::number_kind(other);
  const auto kind = left < right ? right : left;
  STD_TORCH_CHECK(
      !alpha.isBoolean() || kind == NumberKind::Bool,
      "Boolean alpha only supported for Boolean results.");
  if (alpha.kind() == NumberKind::Complex) {
    STD_TORCH_CHECK(
        kind == NumberKind::Complex,
        "For non-complex input tensors, argument alpha must not be a complex number.");
    return add_dense(
        self, stable_compat::number_op("aten::mul", "Tensor", other, alpha), 1);
  }
  if (kind >= NumberKind::Floating) {
    // `subtract` runs the kernel of `add`, but refuses a bool operand.
    return torch::stable::subtract(
        left == NumberKind::Bool ? torch::stable::to(self, ScalarType::Byte)
                                 : self,
        right == NumberKind::Bool ? torch::stable::to(other, ScalarType::Byte)
                                  : other,
        -alpha.toDouble());
  }
  STD_TORCH_CHECK(
      !alpha.isFloatingPoint(),
      "For integral input tensors, argument alpha must not be a floating point number.");
  // Two single integers, as in `counts[i] += 1`, take one op in place of six.
  const auto own = self.scalar_type();
  if (self.dim() == 0 && other.dim() == 0 && self.is_cpu() && other.is_cpu() &&
      alpha.toDouble() == 1 && own == other.scalar_type() &&
      (own == ScalarType::Long || own == ScalarType::Int)) {
    return stable_compat::tensor_op(
        "aten::scatter_add", "", self, int64_t{0}, stable_compat::number_tensor(0), other);
  }
  const auto dtype =
      stable_compat::call_op<ScalarType>("aten::result_type", "Tensor", self, other);
  const Tensor& like = self.is_cpu() ? other : self;
  const auto term = [&](const Tensor& operand) {
    const auto cast = torch::stable::to(operand, dtype);
    if (like.is_cpu() || !cast.is_cpu() || cast.dim() > 0) {
      return cast;
    }
    // Only `add` takes a 0-dim CPU operand beside another device.
    return stable_compat::tensor_op(
        "aten::fill_", "Tensor", torch::stable::new_empty(like, {}, dtype), cast);
  };
  std::vector<Tensor> terms{term(self), term(other)};
  if (alpha.toDouble() != 1) {
    const auto factor = stable_compat::number_as(like, dtype, alpha);
    terms[1] = stable_compat::tensor_op("aten::mul", "Tensor", terms[1], factor);
  }
  terms = stable_compat::call_op<std::vector<Tensor>>(
      "aten::broadcast_tensors", "", terms);
  const int64_t first = 0;
  const auto total = torch::stable::sum(
      stable_compat::tensor_op("aten::stack", "", terms, first),
      torch::headeronly::IntHeaderOnlyArrayRef(first),
      false,
      dtype);
  if (self.is_contiguous() && other.is_contiguous()) {
    return total;
  }
  // Any elementwise op lays out its result as `add` does.
  auto result = stable_compat::tensor_op("aten::bitwise_or", "Tensor", self, other);
  return torch::stable::copy_(result, total);
}
