// overload: real
#if defined(__CUDACC__) || defined(__HIPCC__)
// Adds to data[index]. The hardware adds 16-bit floats in aligned pairs much
// faster than alone, so zero is added to the neighbour if data has one.
template <typename T, typename Index>
__device__ __forceinline__ std::enable_if_t<!std::is_integral_v<T>>
fast_atomic_add(T* data, Index index, Index count, T value, bool paired) {
  if constexpr (sizeof(T) > 2) {
    atomicAdd(data + index, value);
  } else {
    const int lane = reinterpret_cast<uintptr_t>(data + index) / 2 % 2;
    auto* word = reinterpret_cast<unsigned*>(data + index - lane);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    constexpr bool is_half = std::is_same_v<T, torch::headeronly::Half>;
    if constexpr (is_half || __CUDA_ARCH__ >= 800) {
      if (paired && (lane ? index > 0 : index + 1 < count)) {
        using Pair = std::conditional_t<is_half, __half2, __nv_bfloat162>;
        const unsigned bits = unsigned(value.x) << 16 * lane;
        Pair addend;
        memcpy(static_cast<void*>(&addend), &bits, sizeof(bits));
        atomicAdd(reinterpret_cast<Pair*>(word), addend);
        return;
      }
    }
#endif
    // Swap the word for one that differs in this lane alone.
    unsigned expected, found = *word;
    do {
      expected = found;
      const T old(uint16_t(found >> 16 * lane), T::from_bits());
      const unsigned flipped = old.x ^ T(old + value).x;
      found = atomicCAS(word, expected, expected ^ flipped << 16 * lane);
    } while (found != expected);
  }
}
#endif

// overload: integer
#if defined(__CUDACC__) || defined(__HIPCC__)
template <typename T, typename Index>
__device__ __forceinline__ std::enable_if_t<std::is_integral_v<T>>
fast_atomic_add(T* data, Index index, Index, T value, bool) {
  stable_compat::atomic_add(data + index, value);
}
#endif

// overload: complex
#if defined(__CUDACC__) || defined(__HIPCC__)
template <typename T, typename Index>
__device__ __forceinline__ void fast_atomic_add(
    torch::headeronly::complex<T>* data, Index index, Index, torch::headeronly::complex<T> value, bool) {
  stable_compat::atomic_add(data + index, value);
}
#endif
