// Whether two tensors have the same sizes in every dim but `dim`. Unlike reading
// the sizes, this leaves symbolic ones symbolic.
inline bool same_size_but(
    int64_t dim,
    const torch::stable::Tensor& first,
    const torch::stable::Tensor& second) {
  const auto emptied = [&](const torch::stable::Tensor& tensor) {
    return stable_compat::tensor_op("aten::narrow", "", tensor, dim, int64_t{0}, int64_t{0});
  };
  return stable_compat::call_op<bool>(
      "aten::is_same_size", "", emptied(first), emptied(second));
}
