// New device memory with a copy of a part of `parent`, a buffer or a tensor.
template <typename Parent>
stable_compat::MpsBuffer mps_copied_part(const Parent& parent, const void* start, size_t length) {
  if constexpr (std::is_same_v<Parent, torch::stable::Tensor>) {
    if (parent.is_cpu()) {
      return stable_compat::mps_copied_buffer(start, length);
    }
  }
  stable_compat::MpsBuffer copy = stable_compat::mps_empty_buffer(length);
  stable_compat::mps_copy_bytes(stable_compat::mps_buffer_over(parent, start, length), copy, length);
  return copy;
}
