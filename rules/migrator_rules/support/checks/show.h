// A list as ATen printed it, such as "[2, 3]".
template <typename T>
std::string show(torch::headeronly::HeaderOnlyArrayRef<T> values) {
  std::ostringstream text;
  for (size_t i = 0; i < values.size(); ++i) {
    text << (i ? ", " : "") << values[i];
  }
  return "[" + text.str() + "]";
}
