// addmm_, which unlike the `out` form never resizes.
inline void addmm_in_place(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& mat1,
    const torch::stable::Tensor& mat2,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(
      self.dim() == 2 && mat1.dim() == 2 && mat2.dim() == 2 &&
          (stable_compat::is_sparse_layout(mat1) || stable_compat::same_size_but(1, self, mat1)) &&
          (stable_compat::is_sparse_layout(mat2) || stable_compat::same_size_but(0, self, mat2)),
      "Bad in-place call: input tensor size and output tensor size should match");
  stable_compat::addmm_into(self, self, mat1, mat2, beta, alpha);
}
