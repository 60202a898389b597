// beta * self + alpha * product. As in BLAS, a zero beta ignores NaNs in self.
inline torch::stable::Tensor add_product(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& product,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  const auto kind = stable_compat::number_kind(product);
  const auto scaled = [&](const torch::stable::Tensor& tensor, const Scalar& by) {
    const Scalar factor = kind == NumberKind::Bool ? Scalar(by.toBool())
        : kind == NumberKind::Integer              ? Scalar(by.toLong())
                                                   : by;
    return factor.toDouble() == 1
        ? tensor
        : stable_compat::number_op("aten::mul", "Tensor", tensor, factor);
  };
  if (beta.toDouble() == 0) {
    return scaled(product, alpha);
  }
  return stable_compat::add_tensors(scaled(product, alpha), scaled(self, beta), 1);
}
