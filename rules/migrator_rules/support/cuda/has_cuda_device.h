#if defined(USE_CUDA) && __has_include(<cuda_runtime.h>)
inline bool has_cuda_device() {
  return stable_compat::device_count() > 0;
}
#endif
