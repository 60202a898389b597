// New device memory with a copy of the host's bytes.
inline stable_compat::MpsBuffer mps_copied_buffer(const void* bytes, size_t length) {
  stable_compat::MpsBuffer buffer = stable_compat::mps_empty_buffer(length);
  if (buffer) {
    stable_compat::mps_upload(buffer.memory()->tensor, bytes);
  }
  return buffer;
}
