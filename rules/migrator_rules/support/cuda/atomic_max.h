#if defined(__CUDACC__) || defined(__HIPCC__)
// A NaN wins, as in ATen.
template <typename T>
__device__ T atomic_max(T* address, std::common_type_t<T> value) {
  return stable_compat::atomic_update(
      address, [=](T old) { return value > old || value != value ? value : old; });
}
#endif
