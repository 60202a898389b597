// New device memory of that many bytes, not yet written. Nil for none.
inline stable_compat::MpsBuffer mps_empty_buffer(size_t length) {
  stable_compat::MpsBuffer buffer(torch::stable::empty(
      {static_cast<int64_t>(length)},
      torch::headeronly::ScalarType::Byte,
      std::nullopt,
      torch::stable::Device(torch::headeronly::DeviceType::MPS)));
  if (buffer) {
    buffer.memory()->is_torchs = false;
  }
  return buffer;
}
