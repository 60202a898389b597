inline bool is_mps(const torch::stable::Tensor& tensor) {
  return stable_compat::is_on(tensor, torch::headeronly::DeviceType::MPS);
}
