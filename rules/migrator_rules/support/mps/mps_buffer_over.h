// A buffer over the host's memory, which kernels read and write through a copy.
inline stable_compat::MpsBuffer mps_buffer_over(const void* start, size_t length) {
  stable_compat::MpsBuffer buffer = stable_compat::mps_empty_buffer(length);
  if (buffer) {
    buffer.memory()->host = static_cast<char*>(const_cast<void*>(start));
  }
  return buffer;
}

// The part of `parent` at an address that was worked out from its own. Unlike a
// second Metal buffer, it is ordered with all other work on the parent.
inline stable_compat::MpsBuffer mps_buffer_over(
    const stable_compat::MpsBuffer& parent,
    const void* start,
    size_t length) {
  const auto offset =
      reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(parent.address());
  return length ? parent.at(offset, length) : nullptr;
}

// The same for an address from the data pointer of a tensor on any device.
inline stable_compat::MpsBuffer mps_buffer_over(
    const torch::stable::Tensor& parent,
    const void* start,
    size_t length) {
  return parent.is_cpu() ? mps_buffer_over(start, length)
                         : mps_buffer_over(stable_compat::MpsBuffer(parent), start, length);
}
