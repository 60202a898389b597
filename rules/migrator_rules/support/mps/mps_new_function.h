// The library's kernel of that name, or null. Torch caches its pipeline.
inline AOTIMetalKernelFunctionHandle mps_new_function(
    AOTIMetalShaderLibraryHandle library,
    const std::string& name) {
  AOTIMetalKernelFunctionHandle kernel = nullptr;
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  if (library &&
      aoti_torch_mps_get_kernel_function(library, name.c_str(), &kernel) == 0) {
    auto& origins = stable_compat::mps_origins();
    origins.try_emplace(kernel, origins[library].first, name);
  }
  return kernel;
}
