// Whether ATen raises IndexError with this message in the op `name`.
inline bool is_index_error(std::string_view name, std::string_view message) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  for (const std::string_view start :
       {"Dimension out of range (expected to be in range",
        "Dimension specified as",
        "select() cannot be applied",
        "select(): index",
        "slice() cannot be applied",
        "start out of range",
        "index out of range in self",
        "too many indices",
        "The shape of the mask",
        "shape mismatch: indexing tensors",
        "tensors used as indices"}) {
    if (message.substr(0, start.size()) == start) {
      return true;
    }
  }
  // These ops word a bad index as the others do, but raise RuntimeError for it.
  const bool is_plain = has(name, "gather") || has(name, "scatter") || has(name, "along_dim");
  return has(message, " to have non-zero size.") ||
      (has(message, "is out of bounds for dimension") && !is_plain);
}
