// Binds tensors and values to consecutive buffer indices, from `index` on.
template <typename... Args>
void mps_set_args(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    const Args&... args) {
  (stable_compat::MpsArgument(args).bind(kernel, index++), ...);
}
