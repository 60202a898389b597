// self - alpha * other. torch::stable::subtract throws on integer tensors.
inline torch::stable::Tensor sub_tensors(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& other,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(
      !alpha.isBoolean(), "Boolean alpha only supported for Boolean results.");
  const auto left = stable_compat::number_kind(self);
  const auto right = stable_compat::number_kind(other);
  const bool has_bool = left == NumberKind::Bool || right == NumberKind::Bool;
  const bool is_whole = left == NumberKind::Integer && right == left;
  if (is_whole || (alpha.kind() == NumberKind::Complex && !has_bool)) {
    return stable_compat::add_tensors(self, other, -alpha);
  }
  return torch::stable::subtract(self, other, alpha.toDouble());
}
