// Sets the first `length` bytes of a buffer, on the device.
inline void mps_fill_bytes(const stable_compat::MpsBuffer& target, size_t length, uint8_t value) {
  if (length > 0) {
    stable_compat::mps_with_buffers({target}, [&] {
      auto bytes = target.bytes(length);
      value == 0 ? torch::stable::zero_(bytes) : torch::stable::fill_(bytes, value);
    });
  }
}
