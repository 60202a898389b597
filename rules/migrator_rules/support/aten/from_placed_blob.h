// The forms of from_blob that take a storage offset or the memory's device.
inline torch::stable::Tensor from_placed_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    torch::headeronly::IntHeaderOnlyArrayRef strides,
    int64_t storage_offset,
    std::function<void(void*)> deleter,
    const stable_compat::TensorOptions& options = {},
    std::optional<torch::stable::Device> target_device = std::nullopt) {
  return stable_compat::for_blob(data, sizes)
      .strides(strides)
      .storage_offset(storage_offset)
      .deleter(std::move(deleter))
      .options(options)
      .target_device(target_device)
      .make_tensor();
}

inline torch::stable::Tensor from_placed_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    torch::headeronly::IntHeaderOnlyArrayRef strides,
    std::function<void(void*)> deleter,
    const stable_compat::TensorOptions& options,
    std::optional<torch::stable::Device> target_device) {
  return from_placed_blob(data, sizes, strides, 0, deleter, options, target_device);
}

inline torch::stable::Tensor from_placed_blob(
    void* data,
    torch::headeronly::IntHeaderOnlyArrayRef sizes,
    std::function<void(void*)> deleter,
    const stable_compat::TensorOptions& options,
    std::optional<torch::stable::Device> target_device) {
  const auto strides = stable_compat::dense_strides(sizes);
  return from_placed_blob(data, sizes, strides, 0, deleter, options, target_device);
}
