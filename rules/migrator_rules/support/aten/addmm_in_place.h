// addmm_, which unlike the `out` form never resizes.
inline void addmm_in_place(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& mat1,
    const torch::stable::Tensor& mat2,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(
      self.dim() == 2 && self.size(0) == mat1.size(0) &&
          self.size(1) == mat2.size(-1),
      "Bad in-place call: input tensor size and output tensor size should match");
  stable_compat::addmm_into(self, self, mat1, mat2, beta, alpha);
}
