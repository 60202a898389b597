// self + alpha * other.
inline torch::stable::Tensor add_tensors(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& other,
    const stable_compat::Scalar& alpha) {
  return stable_compat::is_sparse_layout(self) || stable_compat::is_sparse_layout(other)
      ? stable_compat::add_sparse(self, other, alpha)
      : stable_compat::add_dense(self, other, alpha);
}
