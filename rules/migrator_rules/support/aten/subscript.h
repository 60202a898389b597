// `self[index]`, where the index is a number or a 0-dim tensor.
inline torch::stable::Tensor subscript(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& index) {
  if (!index.isIntegral(false)) {
    stable_compat::raise<std::out_of_range>("Can only index tensors with integral scalars");
  }
  return stable_compat::tensor_op(
      "aten::select", "int", self, int64_t{0}, index.toLong());
}

inline torch::stable::Tensor subscript(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& index) {
  if (!index.defined()) {
    stable_compat::raise<std::out_of_range>("Can only index with tensors that are defined");
  }
  if (index.dim() != 0) {
    stable_compat::raise<std::out_of_range>("Can only index with tensors that are scalars (zero-dim)");
  }
  return subscript(self, stable_compat::item_number(index));
}
