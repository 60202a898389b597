// migrate support header, format 2
// What the stable ABI has no spelling for. Later runs keep your edits.
#pragma once

#include <torch/csrc/stable/device.h>
#include <torch/csrc/stable/tensor.h>

#include "stable_compat.h"

HIDDEN_NAMESPACE_BEGIN(stable_compat)

// helper: atomic_update
#if defined(__CUDACC__) || defined(__HIPCC__)
// Stores update(old) at the address and returns old, by compare-and-swap. A
// value under 32 bits is swapped as part of the aligned word that holds it.
template <typename T, typename Update>
__device__ T atomic_update(T* address, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  // Not memcpy: nvcc copies by bytes, and gets those of a 16-bit float wrong.
  union Bits {
    Word word;
    T value;
  } old, updated;
  const size_t offset = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
  Word* word =
      reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);
  Word expected, found = *word;
  do {
    expected = found;
    old.word = updated.word = expected >> 8 * offset;
    updated.value = update(old.value);
    found = atomicCAS(
        word, expected, expected ^ (old.word ^ updated.word) << 8 * offset);
  } while (found != expected);
  return old.value;
}
#endif

// helper: fast_atomic_add.real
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

// helper: CUDAGuard
// Makes a CUDA device current until the end of the scope, and refuses any
// other.
class CUDAGuard {
 public:
  explicit CUDAGuard(std::optional<torch::stable::Device> device = {}) {
    if (device) {
      set_device(*device);
    }
  }
  explicit CUDAGuard(torch::stable::DeviceIndex index) {
    set_index(index);
  }

  void set_device(torch::stable::Device device) {
    STD_TORCH_CHECK(
        device.is_cuda(),
        "CUDAGuardImpl initialized with non-CUDA DeviceType: ",
        stable_compat::show_device(device.type()));
    set_index(device.index());
  }

  void reset_device(torch::stable::Device device) {
    set_device(device);
  }
  void reset() {
    guard_.reset();
  }

  void set_index(torch::stable::DeviceIndex index) {
    if (guard_) {
      guard_->set_index(index);
    } else {
      guard_.emplace(index);
    }
  }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
};

// helper: atomic_add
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

HIDDEN_NAMESPACE_END(stable_compat)

// helper: current_cuda_stream
// The runtime's own stream type, for files that are built without its headers.
#if defined(USE_ROCM)
using StableCompatStream = struct ihipStream_t*;
#else
using StableCompatStream = struct CUstream_st*;
#endif

#if defined(USE_CUDA) || defined(USE_ROCM)
HIDDEN_NAMESPACE_BEGIN(stable_compat)
// The stream that torch is using on that device; -1 is the current device.
inline StableCompatStream current_cuda_stream(int32_t device_index = -1) {
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(
      aoti_torch_get_current_cuda_stream(device_index, &stream));
  return static_cast<StableCompatStream>(stream);
}
HIDDEN_NAMESPACE_END(stable_compat)
#endif
