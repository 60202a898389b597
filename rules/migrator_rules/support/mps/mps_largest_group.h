// The most threads that a group of this kernel may have. The shim tells that
// only in its refusal of a larger group, which it makes before it encodes.
inline size_t mps_largest_group(AOTIMetalKernelFunctionHandle kernel) {
  static std::map<AOTIMetalKernelFunctionHandle, size_t> limits;
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  auto [limit, is_new] = limits.try_emplace(kernel, stable_compat::mps_nominal_group_size);
  if (is_new && kernel &&
      aoti_torch_mps_dispatch_single_with_group_size(kernel, 0, UINT32_MAX) != 0) {
    std::sscanf(torch_exception_get_what_without_backtrace(), "%*[^0-9]%zu", &limit->second);
  }
  return limit->second;
}
