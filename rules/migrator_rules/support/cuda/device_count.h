#if defined(USE_CUDA) && __has_include(<cuda_runtime.h>)
// 0 if CUDA cannot start.
inline int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    static_cast<void>(cudaGetLastError()); // so that the next check does not find it
    return 0;
  }
  return count;
}
#endif
