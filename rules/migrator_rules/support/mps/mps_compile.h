// The library for this Metal source, compiled once per process. If it does not
// compile: null, with the compiler's message in `error`.
inline AOTIMetalShaderLibraryHandle mps_compile(
    std::string source,
    const char** error = nullptr) {
  static std::unordered_map<std::string, AOTIMetalShaderLibraryHandle> cache;
  static thread_local std::string message;
  for (char& c : source) {
    c = (c & 0x80) ? '?' : c; // torch reads the source, comments too, as ASCII
  }
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  auto& library = cache[source];
  if (!library &&
      aoti_torch_mps_create_shader_library(source.c_str(), &library) != 0 &&
      error) {
    message = torch_exception_get_what_without_backtrace();
    *error = message.c_str();
  }
  return library;
}
