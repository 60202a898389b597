// The library for this Metal source, compiled once per process. If it does not
// compile: null, with the compiler's message in `error`.
inline AOTIMetalShaderLibraryHandle mps_new_library(
    std::string source,
    const char** error = nullptr) {
  static std::unordered_map<std::string, AOTIMetalShaderLibraryHandle> cache;
  static thread_local std::string message;
  for (char& c : source) {
    c = (c & 0x80) ? '?' : c; // torch reads the source, comments too, as ASCII
  }
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  auto& [text, library] = *cache.try_emplace(std::move(source)).first;
  if (library) {
    return library;
  }
  if (aoti_torch_mps_create_shader_library(text.c_str(), &library) == 0) {
    stable_compat::mps_origins()[library].first = &text;
  } else if (error) {
    message = torch_exception_get_what_without_backtrace();
    *error = message.c_str();
  }
  return library;
}
