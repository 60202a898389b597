// migrate support header, format 1
//
// What this project needs of the stable ABI and torch has no spelling for.
// Later runs add helpers and keep your edits to the ones that are here.
#pragma once

#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/csrc/inductor/aoti_torch/c/shim_mps.h>
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/c/shim.h>
#include <torch/csrc/stable/device.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/stableivalue_conversions.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/csrc/stable/version.h>
#include <torch/headeronly/core/DeviceType.h>
#include <torch/headeronly/core/Layout.h>
#include <torch/headeronly/core/MemoryFormat.h>
#include <torch/headeronly/core/ScalarType.h>
#include <torch/headeronly/macros/Macros.h>
#include <torch/headeronly/util/BFloat16.h>
#include <torch/headeronly/util/Exception.h>
#include <torch/headeronly/util/Half.h>
#include <torch/headeronly/util/HeaderOnlyArrayRef.h>
#include <torch/headeronly/util/complex.h>
#include <torch/headeronly/util/shim_utils.h>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#if defined(USE_CUDA) && __has_include(<cuda_bf16.h>)
#include <cuda_bf16.h>
#endif
#if defined(USE_CUDA) && __has_include(<cuda_fp16.h>)
#include <cuda_fp16.h>
#endif

HIDDEN_NAMESPACE_BEGIN(stable_compat)

// helper: show
// The text that ATen printed for a value whose stable type has no `<<`.
template <typename T>
std::string show(torch::headeronly::HeaderOnlyArrayRef<T> values) {
  std::ostringstream text;
  for (size_t i = 0; i < values.size(); ++i) {
    text << (i ? ", " : "") << values[i];
  }
  return "[" + text.str() + "]";
}

inline std::string show(torch::headeronly::DeviceType type) {
  using torch::headeronly::DeviceType;
  return type == DeviceType::CPU ? "cpu"
      : type == DeviceType::CUDA ? "cuda"
      : type == DeviceType::MPS  ? "mps"
      : type == DeviceType::Meta ? "meta"
      : type == DeviceType::XPU  ? "xpu"
                                 : "privateuseone";
}

inline std::string show(torch::stable::Device device) {
  const std::string type = show(device.type());
  return device.has_index() ? type + ":" + std::to_string(device.index())
                            : type;
}

inline std::string show(torch::headeronly::Layout layout) {
  using torch::headeronly::Layout;
  return layout == Layout::Strided  ? "Strided"
      : layout == Layout::Sparse    ? "Sparse"
      : layout == Layout::SparseCsr ? "SparseCsr"
      : layout == Layout::SparseCsc ? "SparseCsc"
      : layout == Layout::SparseBsr ? "SparseBsr"
      : layout == Layout::SparseBsc ? "SparseBsc"
      : layout == Layout::Mkldnn    ? "Mkldnn"
                                    : "Jagged";
}

inline std::string show(torch::headeronly::MemoryFormat format) {
  using torch::headeronly::MemoryFormat;
  return format == MemoryFormat::Contiguous  ? "Contiguous"
      : format == MemoryFormat::Preserve     ? "Preserve"
      : format == MemoryFormat::ChannelsLast ? "ChannelsLast"
                                             : "ChannelsLast3d";
}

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
        stable_compat::show(device.type()));
    set_index(device.index());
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

// helper: mps_nil_buffer
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Binds as nil: an empty MPS tensor has no Metal buffer.
inline torch::stable::Tensor mps_nil_buffer() {
  const int64_t size = 0, stride = 1;
  AtenTensorHandle handle = nullptr;
  STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_empty_strided(
      1,
      &size,
      &stride,
      aoti_torch_dtype_uint8(),
      aoti_torch_device_type_mps(),
      0,
      &handle));
  return torch::stable::Tensor(handle);
}
#endif

// helper: MpsArgument
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// What a kernel gets at one buffer index: a tensor, or a copy of some bytes.
class MpsArgument {
 public:
  MpsArgument(const torch::stable::Tensor& tensor) : tensor_(tensor) {}
  MpsArgument(const std::optional<torch::stable::Tensor>& tensor)
      : tensor_(tensor ? *tensor : stable_compat::mps_nil_buffer()) {}
  MpsArgument(const void* bytes, size_t size)
      : bytes_(static_cast<const char*>(bytes), size) {}
  MpsArgument(double value) : MpsArgument(static_cast<float>(value)) {}

  // A container gives its elements, and any other value itself.
  template <typename T>
  MpsArgument(const T& value) : bytes_(bytes_of(value, 0)) {}

  void bind(AOTIMetalKernelFunctionHandle kernel, unsigned index) const {
    STABLE_TORCH_ERROR_CODE_CHECK(
        tensor_ ? aoti_torch_mps_set_arg_tensor(kernel, index, tensor_->get())
                : torch_mps_set_arg_bytes(
                      kernel, index, bytes_.data(), bytes_.size()));
  }

 private:
  template <typename T, typename Element = typename T::value_type>
  static auto bytes_of(const T& values, int)
      -> decltype(values.size(), std::string()) {
    const auto* first = reinterpret_cast<const char*>(values.data());
    // The shim refuses zero bytes, as the sizes of a 0-dim tensor would be.
    return values.size() == 0
        ? std::string(sizeof(Element), '\0')
        : std::string(first, values.size() * sizeof(Element));
  }

  template <typename T>
  static std::string bytes_of(const T& value, long) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    return std::string(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  std::optional<torch::stable::Tensor> tensor_;
  std::string bytes_;
};
#endif

// helper: mps_mutex
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Guards the library cache, and torch's own cache of each library's kernels.
inline std::mutex& mps_mutex() {
  static std::mutex mutex;
  return mutex;
}
#endif

// helper: mps_compile
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// The library for this Metal source, compiled once per process. If it does not
// compile: null, with the compiler's message in `error`.
inline AOTIMetalShaderLibraryHandle mps_compile(
    std::string source,
    const char** error = nullptr) {
  static std::unordered_map<std::string, AOTIMetalShaderLibraryHandle> cache;
  static thread_local std::string message;
  for (char& c : source) {
    c = (c & 0x80) ? '?' : c; // torch reads the source, comments too, as ASCII
  }
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  auto& library = cache[source];
  if (!library &&
      aoti_torch_mps_create_shader_library(source.c_str(), &library) != 0 &&
      error) {
    message = torch_exception_get_what_without_backtrace();
    *error = message.c_str();
  }
  return library;
}
#endif

// helper: mps_find_kernel
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// The library's kernel of that name, or null. Torch caches its pipeline.
inline AOTIMetalKernelFunctionHandle mps_find_kernel(
    AOTIMetalShaderLibraryHandle library,
    const std::string& name) {
  AOTIMetalKernelFunctionHandle kernel = nullptr;
  std::lock_guard<std::mutex> lock(stable_compat::mps_mutex());
  if (library) {
    aoti_torch_mps_get_kernel_function(library, name.c_str(), &kernel);
  }
  return kernel;
}
#endif

// helper: MpsLibrary
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Metal source that is compiled when its first kernel is asked for.
class MpsLibrary {
 public:
  MpsLibrary(std::string source) : source_(std::move(source)) {}

  AOTIMetalKernelFunctionHandle kernel(const std::string& name) {
    if (!library_) {
      const char* error = "";
      library_ = stable_compat::mps_compile(source_, &error);
      STD_TORCH_CHECK(library_.load(), error);
    }
    auto kernel = stable_compat::mps_find_kernel(library_, name);
    STD_TORCH_CHECK(kernel, torch_exception_get_what_without_backtrace());
    return kernel;
  }

 private:
  std::string source_;
  std::atomic<AOTIMetalShaderLibraryHandle> library_{nullptr};
};
#endif

// helper: MpsSize
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// The extent of a grid or of a threadgroup.
struct MpsSize {
  size_t width, height, depth;

  MpsSize(size_t width = 0, size_t height = 1, size_t depth = 1)
      : width(width), height(height), depth(depth) {}

  bool empty() const {
    return width == 0 || height == 0 || depth == 0;
  }
};
#endif

// helper: atomic_update
#if defined(__CUDACC__) || defined(__HIPCC__)
// Stores update(old) at the address and returns old, by compare-and-swap. A
// value under 32 bits is swapped as part of the aligned word that holds it.
template <typename T, typename Update>
__device__ T atomic_update(T* address, Update update) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const size_t offset = reinterpret_cast<uintptr_t>(address) % sizeof(Word);
  Word* word =
      reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);
  Word expected, found = *word;
  T old;
  do {
    Word desired = expected = found;
    memcpy(&old, reinterpret_cast<char*>(&expected) + offset, sizeof(T));
    const T updated = update(old);
    memcpy(reinterpret_cast<char*>(&desired) + offset, &updated, sizeof(T));
    found = atomicCAS(word, expected, desired);
  } while (found != expected);
  return old;
}
#endif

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

// helper: check_shim
// Throws if a C shim failed, with ATen's own message where torch can give it.
inline void check_shim(AOTITorchError status, const char* what) {
  if (status == TORCH_SUCCESS) {
    return;
  }
#if defined(TORCH_DYNAMIC_VERSION_CALL) || \
    TORCH_FEATURE_VERSION >= 0x020d000000000000
  torch::stable::detail::throw_exception(what, __FILE__, __LINE__);
#else
  torch::headeronly::detail::throw_exception(what, __FILE__, __LINE__);
#endif
}

// helper: contiguous
// As in ATen, a tensor that is already contiguous costs no dispatcher call.
inline torch::stable::Tensor contiguous(const torch::stable::Tensor& self) {
  return self.is_contiguous() ? self : torch::stable::contiguous(self);
}

// helper: made_on
// Calls the C shim of new_empty or new_zeros. Their torch::stable wrappers look
// the op up by name and box its arguments, which a tiny kernel notices.
template <typename Shim>
torch::stable::Tensor made_on(
    Shim shim,
    const char* name,
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype) {
  int32_t code = dtype
      ? torch::stable::detail::to<int32_t>(torch::stable::detail::from(*dtype))
      : 0;
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      shim(
          like.get(),
          size.data(),
          static_cast<int64_t>(size.size()),
          dtype ? &code : nullptr,
          /*layout=*/nullptr,
          /*device=*/nullptr,
          /*device_index=*/0,
          /*pin_memory=*/nullptr,
          &made),
      name);
  return torch::stable::Tensor(made);
}

// helper: empty_on
// An uninitialised tensor on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor empty_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  return stable_compat::made_on(
      aoti_torch_aten_new_empty, "aten::new_empty", like, size, dtype);
}

// helper: fast_atomic_add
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

// helper: metal_type_name
// What Metal calls a dtype: the suffix of a kernel's name.
inline std::string metal_type_name(torch::headeronly::ScalarType dtype) {
  using Type = torch::headeronly::ScalarType;
  constexpr std::pair<Type, const char*> names[] = {
      {Type::Float, "float"},
      {Type::Half, "half"},
      {Type::BFloat16, "bfloat"},
      {Type::Bool, "bool"},
      {Type::Char, "char"},
      {Type::Short, "short"},
      {Type::Int, "int"},
      {Type::Long, "long"},
      {Type::Byte, "uchar"},
      {Type::UInt16, "ushort"},
      {Type::UInt32, "uint"},
      {Type::UInt64, "ulong"},
      {Type::ComplexHalf, "half2"},
      {Type::ComplexFloat, "float2"}};
  for (const auto& [type, name] : names) {
    if (type == dtype) {
      return name;
    }
  }
  STD_TORCH_CHECK(false, "Undefined type ", torch::headeronly::toString(dtype));
}

inline std::string metal_type_name(const torch::stable::Tensor& tensor) {
  return metal_type_name(tensor.scalar_type());
}

inline std::string metal_type_name(
    const std::optional<torch::stable::Tensor>& tensor) {
  return tensor ? metal_type_name(*tensor) : "void";
}

// helper: mps_dispatch_threads
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Runs one thread per point of the grid, in threadgroups of the given size.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid,
    stable_compat::MpsSize group) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  const uint64_t size[] = {group.width, group.height, group.depth};
  if (!grid.empty()) {
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_dispatch_array_with_group_size(
        kernel, threads, 3, size, 3));
  }
}

// The same, in threadgroups as wide as the kernel allows.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  if (!grid.empty()) {
    STABLE_TORCH_ERROR_CODE_CHECK(
        grid.height == 1 && grid.depth == 1
            ? aoti_torch_mps_dispatch_single(kernel, grid.width)
            : aoti_torch_mps_dispatch_array(kernel, threads, 3));
  }
}
#endif

// helper: mps_threads
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// The threads in that many whole threadgroups: the shim counts only threads.
inline stable_compat::MpsSize mps_threads(
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  return {
      groups.width * group.width,
      groups.height * group.height,
      groups.depth * group.depth};
}
#endif

// helper: mps_dispatch_threadgroups
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Runs that many whole threadgroups of the given size.
inline void mps_dispatch_threadgroups(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  stable_compat::mps_dispatch_threads(
      kernel, stable_compat::mps_threads(groups, group), group);
}
#endif

// helper: mps_encode
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Runs `encode` on the queue of the current MPS stream, as encoding must be.
// It may not call an op on MPS tensors, which would wait for that same queue.
template <typename Encode>
void mps_encode(AOTIMetalKernelFunctionHandle kernel, const Encode& encode) {
  STD_TORCH_CHECK(kernel, "The Metal kernel to encode is null");
  struct Call {
    const Encode& encode;
    std::exception_ptr thrown;
  } call{encode, nullptr};
  const auto run = [](AOTIMetalKernelFunctionHandle, void* data) {
    try {
      static_cast<Call*>(data)->encode();
    } catch (...) { // the shim would reduce it to an error code
      static_cast<Call*>(data)->thrown = std::current_exception();
    }
  };
  STABLE_TORCH_ERROR_CODE_CHECK(
      aoti_torch_mps_run_command_block(kernel, run, &call));
  if (call.thrown) {
    std::rethrow_exception(call.thrown);
  }
}
#endif

// helper: mps_kernel
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// The kernel of that name in a shader header's source, which is compiled once.
template <const char* Source>
AOTIMetalKernelFunctionHandle mps_kernel(const std::string& name) {
  static stable_compat::MpsLibrary library(Source);
  return library.kernel(name);
}
#endif

// helper: mps_set_args
#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
// Binds tensors and values to consecutive buffer indices, from `index` on.
template <typename... Args>
void mps_set_args(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    const Args&... args) {
  (stable_compat::MpsArgument(args).bind(kernel, index++), ...);
}
#endif

// helper: opmath_type
// The type that arithmetic on T is done in: floats under 32 bits widen.
template <typename T>
using opmath_type = std::conditional_t<
    std::is_arithmetic_v<T> || (sizeof(T) > 4),
    T,
    std::conditional_t<
        std::is_convertible_v<T, float> && sizeof(T) <= 2,
        float,
        torch::headeronly::complex<float>>>;

// helper: zeros_on
// Zeros on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor zeros_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  return stable_compat::made_on(
      aoti_torch_aten_new_zeros, "aten::new_zeros", like, size, dtype);
}

HIDDEN_NAMESPACE_END(stable_compat)

// helper: current_cuda_stream
// The runtime's stream type is a pointer to one of these. Naming them here
// keeps the runtime's headers out of the files that are built without them.
#if defined(USE_ROCM)
using StableCompatStream = struct ihipStream_t*;
#else
using StableCompatStream = struct CUstream_st*;
#endif

#ifdef USE_CUDA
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
