// migrate support header, format 2
// What the stable ABI has no spelling for. Later runs keep your edits.
#pragma once

#include <torch/csrc/stable/device.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <atomic>

HIDDEN_NAMESPACE_BEGIN(stable_compat)

// helper: RaisedByTorch
// Marks an exception that was a c10::Error in ATen, whatever its type is now.
struct RaisedByTorch {};

// helper: concatenated
template <typename... Parts>
std::string concatenated(const Parts&... parts) {
  std::ostringstream text;
  (void)(text << ... << parts);
  return text.str();
}

// helper: contiguous
// As in ATen, a tensor that is already contiguous costs no dispatcher call.
inline torch::stable::Tensor contiguous(const torch::stable::Tensor& self) {
  return self.is_contiguous() ? self : torch::stable::contiguous(self);
}

// helper: last_error
// The message of the C shim that failed last. Empty before torch 2.13.
inline std::string last_error() {
  const char* message = nullptr;
#if TORCH_FEATURE_VERSION >= 0x020d000000000000
  message = torch_exception_get_what_without_backtrace();
#elif defined(TORCH_DYNAMIC_VERSION_CALL)
  struct Older {
    static const char* message() {
      return nullptr;
    }
  };
  message = TORCH_DYNAMIC_VERSION_CALL_2_13_0(
      torch_exception_get_what_without_backtrace, Older::message);
#endif
  return message ? message : "";
}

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

// helper: parallel_for
// Runs body(first, last) over the range. As in ATen, it uses torch's threads
// only in a build with OpenMP, and what the body throws reaches the caller
// unchanged.
template <typename Body>
void parallel_for(
    int64_t begin,
    int64_t end,
    int64_t grain_size,
    const Body& body) {
#ifdef _OPENMP
  std::atomic<bool> has_failed{false};
  std::exception_ptr failure;
  torch::stable::parallel_for(
      begin, end, grain_size, [&](int64_t first, int64_t last) {
        try {
          body(first, last);
        } catch (...) {
          if (!has_failed.exchange(true)) {
            failure = std::current_exception();
          }
        }
      });
  if (failure) {
    std::rethrow_exception(failure);
  }
#else
  static_cast<void>(grain_size);
  if (begin < end) {
    body(begin, end);
  }
#endif
}

// helper: show
// A list as ATen printed it, such as "[2, 3]".
template <typename T>
std::string show(torch::headeronly::HeaderOnlyArrayRef<T> values) {
  std::ostringstream text;
  for (size_t i = 0; i < values.size(); ++i) {
    text << (i ? ", " : "") << values[i];
  }
  return "[" + text.str() + "]";
}

// helper: show_device
// A device, or a type of device, as ATen printed it, such as "cuda:0".
inline std::string show_device(torch::stable::Device device) {
  // In the order of the enumerators, which torch keeps for its saved files.
  static const char* const names[] = {
      "cpu",  "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip",
      "fpga", "maia", "xla",    "vulkan", "metal",  "xpu",   "mps",
      "meta", "hpu",  "ve",     "lazy",   "ipu",    "mtia",  "privateuseone"};
  const std::string type =
      names[std::min(static_cast<size_t>(device.type()), std::size(names) - 1)];
  return device.has_index() ? type + ":" + std::to_string(device.index())
                            : type;
}

// helper: raise
// Throws the parts as one message. Python sees std::invalid_argument as
// ValueError, and std::out_of_range as IndexError.
template <typename Exception, typename... Parts>
[[noreturn]] void raise(const Parts&... parts) {
  struct Raised : Exception, stable_compat::RaisedByTorch {
    explicit Raised(const std::string& message) : Exception(message) {}
  };
  throw Raised(stable_compat::concatenated(parts...));
}

// helper: check_shim
// Throws if a C shim failed, with ATen's own message where torch can give it.
inline void check_shim(AOTITorchError status, const char* what) {
  if (status != TORCH_SUCCESS) {
    const std::string message = stable_compat::last_error();
    stable_compat::raise<std::runtime_error>(
        message.empty() ? std::string(what) + " API call failed" : message);
  }
}

// helper: is_strided_layout
// Whether `tensor` has the ordinary, dense layout.
inline bool is_strided_layout(const torch::stable::Tensor& tensor) {
  int32_t layout = 0;
  stable_compat::check_shim(
      aoti_torch_get_layout(tensor.get(), &layout), "layout");
  return layout == aoti_torch_layout_strided();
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

// helper: allocated
// `at::empty` on the GPU of `like`, by one op where new_empty takes two. It
// declines odd sizes and other devices. On the CPU this shim would go round the
// dispatcher, and so round any mode and the fill of deterministic algorithms.
inline std::optional<torch::stable::Tensor> allocated(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype) {
  std::array<int64_t, 8> strides;
  if (!like.is_cuda() || size.size() > strides.size() ||
      !stable_compat::is_strided_layout(like)) {
    return std::nullopt;
  }
  uint64_t count = 1; // if it overflows, torch refuses the sizes
  for (size_t dim = size.size(); dim-- > 0;) {
    if (size[dim] <= 0) {
      return std::nullopt;
    }
    strides[dim] = static_cast<int64_t>(count);
    count *= static_cast<uint64_t>(size[dim]);
  }
  int32_t code = 0;
  if (dtype) {
    code =
        torch::stable::detail::to<int32_t>(torch::stable::detail::from(*dtype));
  } else {
    stable_compat::check_shim(aoti_torch_get_dtype(like.get(), &code), "dtype");
  }
  const auto rank = static_cast<int64_t>(size.size());
  const int32_t cuda = aoti_torch_device_type_cuda();
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      aoti_torch_empty_strided(
          rank,
          size.data(),
          strides.data(),
          code,
          cuda,
          like.get_device_index(),
          &made),
      "aten::empty_strided");
  return torch::stable::Tensor(made);
}

// helper: zeros_on
// Zeros on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor zeros_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  return stable_compat::made_on(
      aoti_torch_aten_new_zeros, "aten::new_zeros", like, size, dtype);
}

// helper: empty_on
// An uninitialised tensor on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor empty_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  if (auto made = stable_compat::allocated(like, size, dtype)) {
    return std::move(*made);
  }
  return stable_compat::made_on(
      aoti_torch_aten_new_empty, "aten::new_empty", like, size, dtype);
}

// helper: zeroed_on
// `zeros_on` in the steps of `at::zeros`, which are fewer than those of
// new_zeros. Unlike `torch::zeros`, it counts the zeroing in the tensor's
// version.
inline torch::stable::Tensor zeroed_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  if (auto made = stable_compat::allocated(like, size, dtype)) {
    stable_compat::check_shim(aoti_torch_zero_(made->get()), "aten::zero_");
    return std::move(*made);
  }
  return stable_compat::zeros_on(like, size, dtype);
}

HIDDEN_NAMESPACE_END(stable_compat)
