// A file's text. If it cannot be read: "", with a message in `error`.
inline std::string mps_read_file(const std::string& path, const char** error = nullptr) {
  static thread_local std::string message;
  std::ifstream file(path, std::ios::binary);
  if (!file && error) {
    message = "The file \"" + path + "\" could not be opened.";
    *error = message.c_str();
  }
  return std::string(std::istreambuf_iterator<char>(file), {});
}
