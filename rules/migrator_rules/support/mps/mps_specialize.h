// A kernel from the source of `origin`, a library or a kernel, with `defines`
// put before it. With no name, it is the kernel that `origin` is. Each variant
// is compiled once. On failure: null, with the message in `error`.
inline AOTIMetalKernelFunctionHandle mps_specialize(
    const void* origin,
    const std::string& defines,
    std::string name = "",
    const char** error = nullptr) {
  static std::map<std::pair<const void*, std::string>, AOTIMetalShaderLibraryHandle> variants;
  std::unique_lock<std::mutex> lock(stable_compat::mps_mutex());
  const auto& [source, own_name] = stable_compat::mps_origins()[origin];
  if (!source) {
    return nullptr;
  }
  auto& variant = variants[{source, defines}];
  auto library = variant;
  lock.unlock();
  if (!library) {
    library = stable_compat::mps_new_library(defines + *source, error);
    std::lock_guard<std::mutex> again(stable_compat::mps_mutex());
    variant = library;
  }
  auto kernel = stable_compat::mps_new_function(library, name.empty() ? own_name : name);
  if (library && !kernel && error) {
    *error = "the library has no function of that name";
  }
  return kernel;
}
