// A tensor over memory that the caller keeps alive.
inline torch::stable::Tensor from_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    torch::headeronly::IntHeaderOnlyArrayRef strides,
    const stable_compat::TensorOptions& options = {}) {
  return torch::stable::from_blob(
      data, sizes, strides, options.device(), options.dtype());
}

inline torch::stable::Tensor from_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    const stable_compat::TensorOptions& options = {}) {
  return from_blob(data, sizes, stable_compat::dense_strides(sizes), options);
}
