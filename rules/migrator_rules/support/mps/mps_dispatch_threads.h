// overload: grouped
// Runs one thread per point of the grid, in threadgroups of the given size.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid,
    stable_compat::MpsSize group) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  const uint64_t size[] = {group.width, group.height, group.depth};
  if (grid.width && grid.height && grid.depth) {
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_dispatch_array_with_group_size(
        kernel, threads, 3, size, 3));
  }
}

// overload: widest
// Runs one thread per point, in threadgroups as wide as the kernel allows.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  if (grid.width && grid.height && grid.depth) {
    STABLE_TORCH_ERROR_CODE_CHECK(
        grid.height == 1 && grid.depth == 1
            ? aoti_torch_mps_dispatch_single(kernel, grid.width)
            : aoti_torch_mps_dispatch_array(kernel, threads, 3));
  }
}
