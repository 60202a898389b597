// Whether `self[i][j]...` is one element of a strided tensor with memory of its
// own. A fake or wrapper tensor has none, and may misstate its strides.
inline bool is_plain_element(
    const torch::stable::Tensor& self,
    torch::headeronly::IntHeaderOnlyArrayRef indices) {
  // A tensor of torch.func answers with an error, which takes a millisecond. So
  // a thread that has had one does not ask again.
  static thread_local bool has_failed = false;
  if (has_failed || self.dim() != static_cast<int64_t>(indices.size()) ||
      !stable_compat::is_strided_layout(self)) {
    return false;
  }
  const void* data = nullptr;
  int64_t* sizes = nullptr;
  if (torch_get_const_data_ptr(self.get(), &data) ||
      (data && aoti_torch_get_sizes(self.get(), &sizes))) {
    has_failed = true;
    return false;
  }
  // Without memory, the address is only the offset in bytes.
  if (!data || reinterpret_cast<uintptr_t>(data) == self.storage_offset() * self.element_size()) {
    return false;
  }
  const auto is_within = [](int64_t index, int64_t size) { return 0 <= index && index < size; };
  return std::equal(indices.begin(), indices.end(), sizes, is_within);
}
