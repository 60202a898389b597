// `self[index]`, where the index is a number or a 0-dim tensor.
inline torch::stable::Tensor subscript(
    const torch::stable::Tensor& self,
    const stable_compat::Scalar& index) {
  STD_TORCH_CHECK(
      index.isIntegral(false), "Can only index tensors with integral scalars");
  return torch::stable::select(self, 0, index.toLong());
}

inline torch::stable::Tensor subscript(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& index) {
  STD_TORCH_CHECK(
      index.defined(), "Can only index with tensors that are defined");
  STD_TORCH_CHECK(
      index.dim() == 0,
      "Can only index with tensors that are scalars (zero-dim)");
  return subscript(self, stable_compat::item_number(index));
}
