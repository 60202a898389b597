// Runs that many whole threadgroups of the given size.
inline void mps_dispatch_threadgroups(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  stable_compat::mps_dispatch_threads(
      kernel, stable_compat::mps_threads(groups, group), group);
}
