// It asks the shim, since `device()` throws for a type with no stable constant.
inline bool is_mps(const torch::stable::Tensor& tensor) {
  int32_t type = -1;
  return tensor.defined() &&
      aoti_torch_get_device_type(tensor.get(), &type) == TORCH_SUCCESS &&
      type == aoti_torch_device_type_mps();
}
