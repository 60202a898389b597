// Whether every tensor is on the current CUDA device.
inline bool on_current_device(torch::headeronly::HeaderOnlyArrayRef<torch::stable::Tensor> tensors) {
  return std::all_of(tensors.begin(), tensors.end(), [](const torch::stable::Tensor& tensor) {
    return tensor.is_cuda() &&
        tensor.get_device_index() == torch::stable::accelerator::getCurrentDeviceIndex();
  });
}
