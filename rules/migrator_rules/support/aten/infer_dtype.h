// `options`, with the dtype that a factory infers from `numbers` if it has none.
inline stable_compat::TensorOptions infer_dtype(
    const stable_compat::TensorOptions& options,
    std::initializer_list<std::optional<stable_compat::Scalar>> numbers) {
  if (options.dtype_opt()) {
    return options;
  }
  return options.dtype(
      stable_compat::number_dtype(torch::headeronly::ScalarType::Bool, numbers));
}
