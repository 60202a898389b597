// self + alpha * other. ATen's `add` takes a Scalar, which cannot cross the
// stable ABI, so each kind of result goes through an op that computes the same.
inline torch::stable::Tensor add_tensors(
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
  if (kind == NumberKind::Bool) {
    const auto addend = alpha.toBool()
        ? other
        : stable_compat::tensor_op("aten::ne", "Tensor", other, other);
    return stable_compat::tensor_op("aten::bitwise_or", "Tensor", self, addend);
  }
  // Unlike `add`, addcmul takes no 0-dim CPU operand beside another device.
  const Tensor& like = self.is_cpu() ? other : self;
  const auto near = [&](const Tensor& operand) {
    if (like.is_cpu() || !operand.is_cpu() || operand.dim() > 0) {
      return operand;
    }
    const auto moved = torch::stable::new_empty(like, {}, operand.scalar_type());
    return stable_compat::tensor_op("aten::fill_", "Tensor", moved, operand);
  };
  const auto one =
      torch::stable::fill_(torch::stable::new_empty(like, {}, ScalarType::Bool), 1);
  return stable_compat::addc_op(
      "aten::_foreach_addcmul", near(self), near(other), one, alpha);
}
