inline bool same_type(
    const torch::stable::Tensor& a,
    const torch::stable::Tensor& b) {
  if (!a.defined() || !b.defined()) {
    return a.defined() == b.defined();
  }
  return a.scalar_type() == b.scalar_type() &&
      a.device().type() == b.device().type() && a.layout() == b.layout();
}
