// Copies between the starts of two buffers, on the device.
inline void mps_copy_bytes(
    const stable_compat::MpsBuffer& source,
    const stable_compat::MpsBuffer& target,
    size_t length) {
  if (length > 0) {
    stable_compat::mps_with_buffers({source, target}, [&] {
      auto bytes = target.bytes(length);
      torch::stable::copy_(bytes, source.bytes(length));
    });
  }
}
