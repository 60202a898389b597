// Throws if the op `name` failed. The C shims drop an error's type, so a bad
// dim or index is told by its message, and reaches Python as IndexError again.
inline void check_op(AOTITorchError status, const char* name) {
  if (status == TORCH_SUCCESS) {
    return;
  }
  const std::string text = stable_compat::last_error();
  const auto starts = [&](const char* part) { return text.find(part) == 0; };
  const auto has = [&](const char* part) { return text.find(part) != text.npos; };
  const auto is_op = [&](const char* part) { return std::string(name).find(part) != text.npos; };
  if (starts("Dimension out of range (expected to be in") || starts("Dimension specified") ||
      starts("select(): index") || starts("select() cannot") || starts("slice() cannot") ||
      starts("start out of range") ||
      starts("too many indices") || starts("The shape of the mask") || has("indexing tensors") ||
      has("used as indices") || has("out of range in self") || has("to have non-zero size.") ||
      (has("is out of bounds for dimension") && !is_op("gather") &&
       !is_op("scatter") && !is_op("along_dim"))) {
    stable_compat::raise<std::out_of_range>(text);
  }
  stable_compat::check_shim(status, name);
}
