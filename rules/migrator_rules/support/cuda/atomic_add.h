#if defined(__CUDACC__) || defined(__HIPCC__)
// Uses the hardware's atomic add for each type that has one.
template <typename T>
__device__ T atomic_add(T* address, std::common_type_t<T> value) {
  if constexpr (std::is_floating_point_v<T>) {
    return atomicAdd(address, value);
  } else if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
    using Word =
        std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    return atomicAdd(reinterpret_cast<Word*>(address), Word(value));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  } else if constexpr (std::is_same_v<T, torch::headeronly::Half>) {
    return atomicAdd(reinterpret_cast<__half*>(address), __half(value));
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  } else if constexpr (std::is_same_v<T, torch::headeronly::BFloat16>) {
    return atomicAdd(
        reinterpret_cast<__nv_bfloat16*>(address), __nv_bfloat16(value));
#endif
  } else if constexpr (std::is_class_v<T> && sizeof(T) >= 4) { // complex
    auto* parts = reinterpret_cast<typename T::value_type*>(address);
    return T(
        atomic_add(parts, value.real()), atomic_add(parts + 1, value.imag()));
  } else {
    return stable_compat::atomic_update(
        address, [=](T old) { return T(old + value); });
  }
}
#endif
