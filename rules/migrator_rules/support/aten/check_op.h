// Throws if the op `name` failed. The C shims drop an error's type, so a bad
// dim or index is told by its message, and reaches Python as IndexError again.
inline void check_op(AOTITorchError status, const char* name) {
  if (status == TORCH_SUCCESS) {
    return;
  }
  const std::string message = stable_compat::last_error();
  const auto has = [](std::string_view text, const char* part) {
    return text.find(part) != std::string_view::npos;
  };
  // These ops word a bad index alike, but raise RuntimeError for it.
  const bool is_plain = has(name, "gather") || has(name, "scatter");
  if (has(message, "Dimension out of range") ||
      has(message, "but tensor has no dimensions") ||
      has(message, "cannot be applied to a 0-dim tensor") ||
      has(message, "out of range for tensor of size") ||
      has(message, "out of range in self") ||
      has(message, "start out of range") ||
      has(message, "too many indices") ||
      has(message, "The shape of the mask") ||
      has(message, "indexing tensors could not be broadcast") ||
      has(message, "tensors used as indices") ||
      has(message, "Expected reduction dim ") ||
      (has(message, "is out of bounds for dimension") && !is_plain)) {
    throw std::out_of_range(message);
  }
  stable_compat::check_shim(status, name);
}
