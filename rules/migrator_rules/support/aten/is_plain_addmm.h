// Whether `linear` does this addmm, by calling it with the same operands.
inline bool is_plain_addmm(
    const torch::stable::Tensor& mat1,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  return stable_compat::equals_number(beta, 1) &&
      stable_compat::equals_number(alpha, 1) && mat1.dim() == 2 &&
      (mat1.is_cpu() || mat1.is_cuda());
}
