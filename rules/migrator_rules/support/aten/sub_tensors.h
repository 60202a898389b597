// self - alpha * other. torch::stable::subtract throws on integer tensors.
inline torch::stable::Tensor sub_tensors(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& other,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(
      !alpha.isBoolean(), "Boolean alpha only supported for Boolean results.");
  if (stable_compat::number_kind(self) == NumberKind::Integer &&
      stable_compat::number_kind(other) == NumberKind::Integer) {
    return stable_compat::add_tensors(self, other, -alpha);
  }
  return torch::stable::subtract(self, other, alpha.toDouble());
}
