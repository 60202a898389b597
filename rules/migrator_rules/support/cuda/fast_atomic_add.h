#if defined(__CUDACC__) || defined(__HIPCC__)
// Adds to data[index]. The hardware adds 16-bit floats in aligned pairs much
// faster than alone, so zero is added to the neighbour if data has one.
template <typename T, typename Index>
__device__ __forceinline__ void
fast_atomic_add(T* data, Index index, Index count, T value, bool paired) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  constexpr bool is_half = std::is_same_v<T, torch::headeronly::Half>;
  constexpr bool is_bfloat16 = std::is_same_v<T, torch::headeronly::BFloat16>;
  if constexpr (is_half || (is_bfloat16 && __CUDA_ARCH__ >= 800)) {
    const bool is_second = reinterpret_cast<uintptr_t>(data + index) % 4 != 0;
    if (paired && (is_second ? index > 0 : index + 1 < count)) {
      using Pair = std::conditional_t<is_half, __half2, __nv_bfloat162>;
      const uint32_t bits = uint32_t(value.x) << (is_second ? 16 : 0);
      Pair addend;
      memcpy(static_cast<void*>(&addend), &bits, sizeof(bits));
      atomicAdd(reinterpret_cast<Pair*>(data + index - is_second), addend);
      return;
    }
  }
#endif
  stable_compat::atomic_add(data + index, value);
}
#endif
