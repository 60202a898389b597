// Stores the result of an op that has no `out` form in the stable ABI.
inline void write_out(
    const torch::stable::Tensor& out,
    const torch::stable::Tensor& result) {
  if (!stable_compat::call_op<bool>("aten::is_same_size", "", out, result)) {
    stable_compat::tensor_op("aten::resize_as_", "", out, result, std::nullopt);
    if (!result.is_contiguous()) {
      stable_compat::tensor_op(
          "aten::as_strided_", "", out, result.sizes(), result.strides(), std::nullopt);
    }
  }
  stable_compat::write_back(out, result);
}
