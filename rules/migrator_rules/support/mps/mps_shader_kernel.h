// The kernel of that name in a shader header's source, which is compiled once.
template <const char* Source>
AOTIMetalKernelFunctionHandle mps_shader_kernel(const std::string& name) {
  static stable_compat::MpsShaderLibrary library(Source);
  return library.kernel(name);
}
