// migrate support header, format 2
// What the stable ABI has no spelling for. Later runs keep your edits.
#pragma once

#include <torch/csrc/inductor/aoti_torch/c/shim_mps.h>
#include <torch/csrc/stable/tensor.h>
#include <future>
#include <map>
#include <mutex>

#if defined(USE_MPS) && TORCH_FEATURE_VERSION >= 0x020e000000000000
HIDDEN_NAMESPACE_BEGIN(stable_compat)

// helper: MpsSize
// The extent of a grid or of a threadgroup.
struct MpsSize {
  size_t width, height, depth;

  MpsSize(size_t width = 0, size_t height = 1, size_t depth = 1)
      : width(width), height(height), depth(depth) {}
};

// helper: metal_type_name.dtype
// What Metal calls a dtype: the suffix of a kernel's name.
inline std::string metal_type_name(torch::headeronly::ScalarType dtype) {
  using Type = torch::headeronly::ScalarType;
  static const std::map<Type, const char*> names = {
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
  STD_TORCH_CHECK(names.count(dtype), "Undefined type ", toString(dtype));
  return names.at(dtype);
}

// helper: mps_encode
// Runs `encode` on the queue of the current MPS stream, as encoding must be.
// It may not call an op on MPS tensors, which would wait for that same queue.
template <typename Encode>
void mps_encode(AOTIMetalKernelFunctionHandle kernel, const Encode& encode) {
  STD_TORCH_CHECK(kernel, "The Metal kernel to encode is null");
  // The task keeps an exception, which the shim would reduce to an error code.
  std::packaged_task<void()> task([&] { encode(); });
  const auto run = [](AOTIMetalKernelFunctionHandle, void* data) {
    (*static_cast<std::packaged_task<void()>*>(data))();
  };
  STABLE_TORCH_ERROR_CODE_CHECK(
      aoti_torch_mps_run_command_block(kernel, run, &task));
  task.get_future().get();
}

// helper: mps_kernel_in
// The kernel of that name in a shader header's source, which is compiled once.
inline AOTIMetalKernelFunctionHandle mps_kernel_in(
    const char* source,
    const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string_view, AOTIMetalShaderLibraryHandle> libraries;
  std::lock_guard<std::mutex> lock(mutex);
  AOTIMetalShaderLibraryHandle& library = libraries[source];
  AOTIMetalKernelFunctionHandle kernel = nullptr;
  if (library || aoti_torch_mps_create_shader_library(source, &library) == 0) {
    aoti_torch_mps_get_kernel_function(library, name.c_str(), &kernel);
  }
  STD_TORCH_CHECK(kernel, torch_exception_get_what_without_backtrace());
  return kernel;
}

// helper: mps_nil_buffer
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

// helper: MpsArgument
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

// helper: metal_type_name.tensor
inline std::string metal_type_name(const torch::stable::Tensor& tensor) {
  return stable_compat::metal_type_name(tensor.scalar_type());
}

// helper: mps_dispatch_threads.grouped
// Runs one thread per point of the grid, in threadgroups of the given size.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid,
    stable_compat::MpsSize group) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  const uint64_t size[] = {group.width, group.height, group.depth};
  if (grid.width && grid.height && grid.depth) {
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_dispatch_array_with_group_size(
        kernel, threads, 3, size, 3));
  }
}

// helper: mps_dispatch_threads.widest
// Runs one thread per point, in threadgroups as wide as the kernel allows.
inline void mps_dispatch_threads(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize grid) {
  const uint64_t threads[] = {grid.width, grid.height, grid.depth};
  if (grid.width && grid.height && grid.depth) {
    STABLE_TORCH_ERROR_CODE_CHECK(
        grid.height == 1 && grid.depth == 1
            ? aoti_torch_mps_dispatch_single(kernel, grid.width)
            : aoti_torch_mps_dispatch_array(kernel, threads, 3));
  }
}

// helper: mps_threads
// The threads in that many whole threadgroups: the shim counts only threads.
inline stable_compat::MpsSize mps_threads(
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  return {
      groups.width * group.width,
      groups.height * group.height,
      groups.depth * group.depth};
}

// helper: mps_dispatch_threadgroups
// Runs that many whole threadgroups of the given size.
inline void mps_dispatch_threadgroups(
    AOTIMetalKernelFunctionHandle kernel,
    stable_compat::MpsSize groups,
    stable_compat::MpsSize group) {
  stable_compat::mps_dispatch_threads(
      kernel, stable_compat::mps_threads(groups, group), group);
}

// helper: mps_set_args
// Binds tensors and values to consecutive buffer indices, from `index` on.
template <typename... Args>
void mps_set_args(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    const Args&... args) {
  (stable_compat::MpsArgument(args).bind(kernel, index++), ...);
}

HIDDEN_NAMESPACE_END(stable_compat)
#endif // every helper
