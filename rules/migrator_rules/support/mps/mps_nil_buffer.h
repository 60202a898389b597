// Binds as nil: an empty MPS tensor has no Metal buffer.
inline torch::stable::Tensor mps_nil_buffer() {
  const int64_t size = 0, stride = 1;
  AtenTensorHandle handle = nullptr;
  STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_empty_strided(
      1,
      &size,
      &stride,
      aoti_torch_dtype_uint8(),
      aoti_torch_device_type_mps(),
      0,
      &handle));
  return torch::stable::Tensor(handle);
}
