// Runs one thread per point of a 2-D grid. A threadgroup takes as many whole
// rows as the kernel allows, so that short rows do not leave the GPU idle.
inline void mps_dispatch_rows(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid) {
  if (grid.width && grid.height && grid.depth) {
    const size_t limit = stable_compat::mps_largest_group(kernel);
    const size_t width = std::min(grid.width, limit);
    stable_compat::mps_dispatch_threads(
        kernel, grid, {width, std::min(grid.height, limit / width)});
  }
}
