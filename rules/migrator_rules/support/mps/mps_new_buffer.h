// Device memory of that many bytes: a copy of `bytes`, or zeros.
inline torch::stable::Tensor mps_new_buffer(
    size_t size,
    const void* bytes = nullptr) {
  const auto length = static_cast<int64_t>(size);
  auto host = torch::stable::empty({length}, torch::headeronly::ScalarType::Byte);
  if (size > 0 && bytes) {
    std::memcpy(host.mutable_data_ptr(), bytes, size);
  } else if (size > 0) {
    std::memset(host.mutable_data_ptr(), 0, size);
  }
  return torch::stable::to(
      host, torch::stable::Device(torch::headeronly::DeviceType::MPS));
}
