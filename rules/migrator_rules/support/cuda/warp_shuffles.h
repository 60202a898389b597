#if defined(__CUDACC__) || defined(__HIPCC__)
// The warp intrinsics with ATen's order of arguments: the mask comes last.
#if defined(USE_ROCM)
#define STABLE_COMPAT_SHUFFLE(kind, mask, ...) __shfl##kind(__VA_ARGS__)
#else
#define STABLE_COMPAT_SHUFFLE(kind, mask, ...) \
  __shfl##kind##_sync(mask, __VA_ARGS__)
#endif
#define STABLE_COMPAT_DEFINE_SHUFFLE(kind)                              \
  template <typename T>                                                 \
  __device__ __forceinline__ T warp_shuffle##kind(                      \
      T value, int lane, int width = warpSize, unsigned mask = ~0u) {   \
    return STABLE_COMPAT_SHUFFLE(kind, mask, value, lane, width);       \
  }
STABLE_COMPAT_DEFINE_SHUFFLE()
STABLE_COMPAT_DEFINE_SHUFFLE(_xor)
STABLE_COMPAT_DEFINE_SHUFFLE(_up)
STABLE_COMPAT_DEFINE_SHUFFLE(_down)
#undef STABLE_COMPAT_DEFINE_SHUFFLE
#undef STABLE_COMPAT_SHUFFLE
#endif
