// The kernel of that name in a shader header's source, which is compiled once.
inline AOTIMetalKernelFunctionHandle mps_kernel_in(const char* source, const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string_view, AOTIMetalShaderLibraryHandle> libraries;
  std::lock_guard<std::mutex> lock(mutex);
  AOTIMetalShaderLibraryHandle& library = libraries[source];
  AOTIMetalKernelFunctionHandle kernel = nullptr;
  if (library || aoti_torch_mps_create_shader_library(source, &library) == 0) {
    aoti_torch_mps_get_kernel_function(library, name.c_str(), &kernel);
  }
  STD_TORCH_CHECK(kernel, torch_exception_get_what_without_backtrace());
  return kernel;
}
