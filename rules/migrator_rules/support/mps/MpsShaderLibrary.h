// Metal source that is compiled when its first kernel is asked for.
class MpsShaderLibrary {
 public:
  MpsShaderLibrary(std::string source) : source_(std::move(source)) {}

  AOTIMetalKernelFunctionHandle kernel(const std::string& name) {
    if (!library_) {
      const char* error = "";
      library_ = stable_compat::mps_new_library(source_, &error);
      STD_TORCH_CHECK(library_.load(), error);
    }
    auto kernel = stable_compat::mps_new_function(library_, name);
    STD_TORCH_CHECK(kernel, torch_exception_get_what_without_backtrace());
    return kernel;
  }

 private:
  std::string source_;
  std::atomic<AOTIMetalShaderLibraryHandle> library_{nullptr};
};
