// beta * self + alpha * (left @ right), where `name` is aten::mm, mv or bmm.
// As in BLAS, a zero beta ignores NaNs in self. Autocast applies only to the
// functional form of such an op.
inline torch::stable::Tensor add_matmul(
    const char* name,
    bool is_functional,
    bool sums_batches,
    torch::stable::Tensor self,
    const torch::stable::Tensor& left,
    const torch::stable::Tensor& right,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(left.dim() >= 2, "expected a matrix, got a ", left.dim(), "-D tensor");
  STD_TORCH_CHECK(
      left.scalar_type() == right.scalar_type() || // only autocast may mix dtypes
          (stable_compat::number_kind(left) == NumberKind::Floating &&
           stable_compat::number_kind(right) == NumberKind::Floating),
      "the matrices must have the same dtype");
  auto product = stable_compat::tensor_op(name, "", left, right);
  const auto dtype = product.scalar_type();
  if (dtype != left.scalar_type() && is_functional) {
    self = torch::stable::to(self, dtype);
  } else if (dtype != left.scalar_type()) {
    product = stable_compat::tensor_op(
        name, "out", left, right, torch::stable::new_empty(left, {0}));
  }
  STD_TORCH_CHECK(
      self.scalar_type() == product.scalar_type(),
      "the input and the matrices must have the same dtype, but got ",
      torch::headeronly::toString(self.scalar_type()),
      " and ",
      torch::headeronly::toString(product.scalar_type()));
  if (sums_batches) {
    product = torch::stable::sum(
        product, stable_compat::OptionalInts(0).view(), false, self.scalar_type());
  }
  if (!stable_compat::is_sparse_layout(self)) {
    self = stable_compat::tensor_op("aten::expand_as", "", self, product);
  }
  const auto kind = stable_compat::number_kind(product);
  const auto scaled = [&](const torch::stable::Tensor& tensor, const Scalar& by) {
    const Scalar factor = kind == NumberKind::Bool ? Scalar(by.toBool())
        : kind == NumberKind::Integer              ? Scalar(by.toLong())
        : kind == NumberKind::Floating             ? Scalar(by.toDouble())
                                                   : by;
    return stable_compat::equals_number(factor, 1)
        ? tensor
        : stable_compat::number_op("aten::mul", "Tensor", tensor, factor);
  };
  if (stable_compat::equals_number(beta, 0)) {
    return scaled(product, alpha);
  }
  return stable_compat::add_tensors(scaled(product, alpha), scaled(self, beta), 1);
}
