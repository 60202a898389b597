#if defined(__CUDACC__) || defined(__HIPCC__)
// No type has this in hardware.
template <typename T>
__device__ T atomic_multiply(T* address, std::common_type_t<T> value) {
  return stable_compat::atomic_update(
      address, [=](T old) { return T(old * value); });
}
#endif
