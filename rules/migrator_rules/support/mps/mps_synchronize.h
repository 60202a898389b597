// Waits for the work on the current MPS stream, as a copy to the host must.
inline void mps_synchronize() {
  using torch::headeronly::DeviceType;
  auto byte = torch::stable::empty(
      {1},
      torch::headeronly::ScalarType::Byte,
      std::nullopt,
      torch::stable::Device(DeviceType::MPS));
  torch::stable::to(byte, torch::stable::Device(DeviceType::CPU));
}
