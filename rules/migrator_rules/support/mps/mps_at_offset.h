// A view that binds the tensor's own buffer at `offset` bytes from its start.
inline torch::stable::Tensor mps_at_offset(
    const torch::stable::Tensor& tensor,
    size_t offset) {
  const size_t step = tensor.element_size();
  STD_TORCH_CHECK(
      offset % step == 0, "A buffer offset of ", offset, " splits an element");
  const int64_t size = tensor.numel() > 0, stride = 1;
  AtenTensorHandle view = nullptr;
  STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch__reinterpret_tensor(
      tensor.get(),
      1,
      &size,
      &stride,
      static_cast<int64_t>(offset / step) - tensor.storage_offset(),
      &view));
  return torch::stable::Tensor(view);
}
