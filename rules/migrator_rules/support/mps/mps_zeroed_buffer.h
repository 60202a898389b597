// New device memory that holds zeros, as Metal's does. It does not wait.
inline stable_compat::MpsBuffer mps_zeroed_buffer(size_t length) {
  stable_compat::MpsBuffer buffer = stable_compat::mps_empty_buffer(length);
  if (buffer) {
    torch::stable::zero_(buffer.memory()->tensor);
  }
  return buffer;
}
