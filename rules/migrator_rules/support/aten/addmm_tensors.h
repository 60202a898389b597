// beta * self + alpha * (mat1 @ mat2).
inline torch::stable::Tensor addmm_tensors(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& mat1,
    const torch::stable::Tensor& mat2,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  if (stable_compat::is_plain_addmm(mat1, beta, alpha)) {
    const auto weight = stable_compat::tensor_op("aten::t", "", mat2);
    return stable_compat::tensor_op(
        "aten::linear", "", mat1, weight, std::make_optional(self));
  }
  return stable_compat::add_matmul(
      "aten::mm", /*is_functional=*/true, /*sums_batches=*/false, self, mat1, mat2, beta, alpha);
}
