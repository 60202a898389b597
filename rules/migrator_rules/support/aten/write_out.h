// Stores the result of an op that has no `out` form in the stable ABI.
inline void write_out(
    const torch::stable::Tensor& out,
    const torch::stable::Tensor& result) {
  if (!out.sizes().equals(result.sizes())) {
    const auto sizes = result.sizes();
    stable_compat::tensor_op("aten::resize_", "", out, sizes, std::nullopt);
    if (!result.is_contiguous()) {
      stable_compat::tensor_op(
          "aten::as_strided_", "", out, sizes, result.strides(), std::nullopt);
    }
  }
  stable_compat::write_back(out, result);
}
