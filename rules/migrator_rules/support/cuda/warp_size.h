#if defined(USE_CUDA) && __has_include(<cuda_runtime.h>)
inline int warp_size() {
  return stable_compat::device_properties()->warpSize;
}
#endif
