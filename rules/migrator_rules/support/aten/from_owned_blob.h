// A tensor over memory that `deleter` frees once nothing uses it.
inline torch::stable::Tensor from_owned_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    torch::headeronly::IntHeaderOnlyArrayRef strides,
    std::function<void(void*)> deleter,
    const stable_compat::TensorOptions& options = {}) {
  return stable_compat::for_blob(data, sizes)
      .strides(strides)
      .deleter(std::move(deleter))
      .options(options)
      .make_tensor();
}

inline torch::stable::Tensor from_owned_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    std::function<void(void*)> deleter,
    const stable_compat::TensorOptions& options = {}) {
  return from_owned_blob(
      data, sizes, stable_compat::dense_strides(sizes), deleter, options);
}
