#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Runs one thread per point of the grid. With no `group`, threadgroups are as
// wide as the kernel allows.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid,
    std::optional<stable_compat::MpsSize> group = std::nullopt) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  if (grid.width == 0 || grid.height == 0 || grid.depth == 0) {
    return;
  }
  if (group) {
    const uint64_t size[] = {group->width, group->height, group->depth};
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_dispatch_array_with_group_size(
        kernel, threads, 3, size, 3));
  } else if (grid.height == 1 && grid.depth == 1) {
    STABLE_TORCH_ERROR_CODE_CHECK(
        aoti_torch_mps_dispatch_single(kernel, grid.width));
  } else {
    STABLE_TORCH_ERROR_CODE_CHECK(
        aoti_torch_mps_dispatch_array(kernel, threads, 3));
  }
}
#endif
