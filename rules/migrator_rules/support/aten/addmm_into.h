// addmm that writes straight into `out`, unless autograd has to see it.
inline void addmm_into(
    const torch::stable::Tensor& out,
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& mat1,
    const torch::stable::Tensor& mat2,
    const stable_compat::Scalar& beta,
    const stable_compat::Scalar& alpha) {
  const auto t = [](const torch::stable::Tensor& matrix) {
    return stable_compat::tensor_op("aten::t", "", matrix);
  };
  if (stable_compat::records_grad({self, mat1, mat2})) {
    // BLAS rounds by the layout of its result, so follow that of `out`.
    stable_compat::write_out(
        out,
        out.is_contiguous()
            ? stable_compat::addmm_tensors(self, mat1, mat2, beta, alpha)
            : t(stable_compat::addmm_tensors(
                  t(self), t(mat2), t(mat1), beta, alpha)));
  } else if (stable_compat::is_plain_addmm(mat1, beta, alpha)) {
    stable_compat::tensor_op(
        "aten::linear", "out", mat1, t(mat2), std::make_optional(self), out);
  } else if (
      stable_compat::equals_number(beta, 0) && stable_compat::equals_number(alpha, 1) &&
      self.scalar_type() == mat1.scalar_type()) {
    stable_compat::tensor_op("aten::mm", "out", mat1, mat2, out);
    stable_compat::tensor_op("aten::expand_as", "", self, out); // only checks the sizes
  } else {
    const bool is_functional = false, sums_batches = false;
    stable_compat::write_out(
        out,
        stable_compat::add_matmul(
            "aten::mm", is_functional, sums_batches, self, mat1, mat2, beta, alpha));
  }
}
