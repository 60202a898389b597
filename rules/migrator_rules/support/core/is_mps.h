inline bool is_mps(const torch::stable::Tensor& tensor) {
  return tensor.device().type() == torch::headeronly::DeviceType::MPS;
}
