// Whether the tensor is defined and on that type of device. It compares torch's
// numbers, since `device()` throws for the types that have no stable constant.
inline bool is_on(const torch::stable::Tensor& tensor, torch::headeronly::DeviceType type) {
  int32_t found = -1;
  if (tensor.defined()) {
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(tensor.get(), &found));
  }
  return found == static_cast<int32_t>(type);
}
