inline bool same_type(
    const torch::stable::Tensor& a,
    const torch::stable::Tensor& b) {
  return a.scalar_type() == b.scalar_type() &&
      a.device().type() == b.device().type() && a.layout() == b.layout();
}
