// The text with each occurrence of `old` replaced.
inline std::string mps_replaced(std::string text, const std::string& old, const std::string& other) {
  for (size_t at = 0; !old.empty() && (at = text.find(old, at)) != text.npos; at += other.size()) {
    text.replace(at, old.size(), other);
  }
  return text;
}
