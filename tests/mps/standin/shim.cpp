// A test-only stand-in for torch's MPS shim, which Linux builds of torch do not export.
// It accepts what the real shim accepts, and makes an error of what Metal would let pass in
// silence or hang on. Kernels run at once, on the CPU.
#include <c10/core/TensorImpl.h>
#include <torch/csrc/shim_exception_state.h>
#include <torch/csrc/stable/c/shim.h>

#include <dlfcn.h>
#include <optional>
#include <string>
#include <vector>

#include "launch.h"
#include "tensors.h"

namespace {

struct Argument {
  c10::Storage buffer;
  size_t offset = 0;
  std::optional<std::string> bytes;
};

// Torch keeps one encoder per stream, shared by all kernels. What an earlier command block left
// bound on it is of no use to a correct caller, so here each block starts with a clean one.
struct Encoder {
  struct Kernel* pipeline = nullptr;
  std::vector<const Kernel*> started;
  std::map<unsigned, Argument> arguments;
};
thread_local std::optional<Encoder> encoder;

struct Kernel {
  std::string name;
  standin::Entry entry;
};

struct Library {
  void* binary;
  std::map<std::string, Kernel> kernels;
};

// Gives the path of the compiled shader, or "!" and the compiler's message.
const char* (*compile_shader)(const char* source) = nullptr;
uint64_t max_group = 1024;
bool wants_packed_rows = false;

void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::runtime_error(otherwise);
  }
}

template <typename Body>
AOTITorchError guarded(const Body& body) {
  try {
    body();
    return AOTI_TORCH_SUCCESS;
  } catch (const std::exception& error) {
    torch::csrc::shim::details::set_torch_exception_what(error.what());
    torch::csrc::shim::details::set_torch_exception_what_without_backtrace(error.what());
    return AOTI_TORCH_FAILURE;
  }
}

Encoder& encoder_of(AOTIMetalKernelFunctionHandle handle) {
  require(encoder.has_value(), "encoding outside a command block");
  const auto& started = encoder->started;
  const auto found = std::find(started.begin(), started.end(), reinterpret_cast<Kernel*>(handle));
  require(found != started.end(), "the kernel has not started encoding");
  return *encoder;
}

void bind(AOTIMetalKernelFunctionHandle handle, unsigned index, Argument argument) {
  require(index < 31, "Metal has 31 buffer indices");
  encoder_of(handle).arguments[index] = std::move(argument);
}

void bind_bytes(AOTIMetalKernelFunctionHandle handle, unsigned index, const void* data, size_t n) {
  bind(handle, index, {{}, 0, std::string(static_cast<const char*>(data), n)});
}

void bind_cpu_scalar(AOTIMetalKernelFunctionHandle handle, unsigned index, c10::TensorImpl& t) {
  require(t.dim() == 0, "Passed CPU tensor to MPS op");
  if (t.dtype() == c10::kDouble) {
    const float narrowed = *static_cast<const double*>(t.data());
    return bind_bytes(handle, index, &narrowed, sizeof(narrowed));
  }
  bind_bytes(handle, index, t.data(), t.itemsize());
}

standin::Binding resolve(Argument& argument) {
  if (argument.bytes) {
    return {argument.bytes->data(), argument.bytes->size(), true};
  }
  const size_t size = argument.buffer.nbytes();
  if (size == 0) { // torch allocates no Metal buffer for it
    return {nullptr, 0, false};
  }
  require(argument.offset <= size, "a buffer is bound past its end");
  auto* start = static_cast<char*>(argument.buffer.mutable_data());
  return {start + argument.offset, size - argument.offset, false};
}

standin::Extent extent(const uint64_t* sizes, size_t count) {
  require(count >= 1 && count <= 3, "a dispatch has one to three dimensions");
  standin::Extent result{1, 1, 1};
  std::copy_n(sizes, count, result.begin());
  return result;
}

void dispatch(AOTIMetalKernelFunctionHandle handle, standin::Extent threads, standin::Extent group) {
  const uint64_t size = group[0] * group[1] * group[2];
  require(size <= max_group, "Threadgroup size exceeds " + std::to_string(max_group) + " limit");
  Encoder& current = encoder_of(handle); // torch too checks the group before it needs the encoder
  const bool has_room = group[1] < threads[1] && (group[1] + 1) * std::min(group[0], threads[0]) <= max_group;
  require(!(wants_packed_rows && has_room), "the threadgroup has room for another row");
  require(size > 0, "an empty threadgroup");
  standin::Launch launch{{}, threads, group};
  for (auto& [index, argument] : current.arguments) {
    launch.bindings[index] = resolve(argument);
  }
  try {
    current.pipeline->entry(launch);
  } catch (const std::runtime_error& error) {
    require(false, current.pipeline->name + ": " + error.what());
  }
}

} // namespace

extern "C" {

void standin_set_compiler(const char* (*compile)(const char*)) {
  compile_shader = compile;
}

void standin_set_max_group(uint64_t threads) {
  max_group = threads;
}

void standin_want_packed_rows(bool wanted) {
  wants_packed_rows = wanted;
}

bool standin_is_encoding() {
  return encoder.has_value();
}

AOTITorchError aoti_torch_mps_create_shader_library(
    const char* source,
    AOTIMetalShaderLibraryHandle* handle) {
  return guarded([&] {
    const std::string path = compile_shader(source);
    require(path[0] != '!', path.substr(1));
    void* binary = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    require(binary, binary ? "" : dlerror());
    *handle = reinterpret_cast<AOTIMetalShaderLibraryHandle>(new Library{binary, {}});
  });
}

AOTITorchError aoti_torch_mps_delete_shader_library(AOTIMetalShaderLibraryHandle handle) {
  return guarded([&] { delete reinterpret_cast<Library*>(handle); });
}

AOTITorchError aoti_torch_mps_get_kernel_function(
    AOTIMetalShaderLibraryHandle handle,
    const char* name,
    AOTIMetalKernelFunctionHandle* kernel) {
  return guarded([&] {
    auto& library = *reinterpret_cast<Library*>(handle);
    using Find = standin::Entry (*)(const char*);
    const auto entry = reinterpret_cast<Find>(dlsym(library.binary, "standin_find"))(name);
    require(entry, std::string("Failed to create function state object for: ") + name);
    auto& found = library.kernels.try_emplace(name, Kernel{name, entry}).first->second;
    *kernel = reinterpret_cast<AOTIMetalKernelFunctionHandle>(&found);
  });
}

AOTITorchError aoti_torch_mps_run_command_block(
    AOTIMetalKernelFunctionHandle kernel,
    aoti_torch_mps_command_block_callback_t callback,
    void* data) {
  return guarded([&] {
    require(kernel, "a command block needs a kernel");
    require(!encoder, "a command block inside another would wait for ever");
    struct Open {
      Open() {
        encoder.emplace();
      }
      ~Open() {
        encoder.reset();
      }
    } open;
    callback(kernel, data);
  });
}

void aoti_torch_mps_shared_callback(AOTIMetalKernelFunctionHandle kernel, void* data) {
  (*static_cast<std::function<void(AOTIMetalKernelFunctionHandle)>*>(data))(kernel);
}

AOTITorchError aoti_torch_mps_start_encoding(AOTIMetalKernelFunctionHandle kernel) {
  return guarded([&] {
    require(encoder.has_value(), "encoding outside a command block");
    encoder->pipeline = reinterpret_cast<Kernel*>(kernel);
    encoder->started.push_back(encoder->pipeline);
  });
}

AOTITorchError aoti_torch_mps_set_arg_tensor(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    AtenTensorHandle handle) {
  return guarded([&] {
    require(handle, "Tensor is null.");
    c10::TensorImpl& tensor = **reinterpret_cast<c10::TensorImpl**>(handle);
    if (tensor.is_cpu()) {
      return bind_cpu_scalar(kernel, index, tensor);
    }
    bind(kernel, index, {tensor.storage(), tensor.storage_offset() * tensor.itemsize(), {}});
  });
}

AOTITorchError aoti_torch_mps_set_arg_int(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    int64_t value) {
  return guarded([&] { bind_bytes(kernel, index, &value, sizeof(value)); });
}

AOTITorchError torch_mps_set_arg_bytes(
    AOTIMetalKernelFunctionHandle kernel,
    unsigned index,
    const void* data,
    uint64_t size) {
  return guarded([&] {
    require(data, "Pointer is null.");
    require(size >= 1 && size <= 4096, "size must be in (0, 4096]");
    bind_bytes(kernel, index, data, size);
  });
}

AOTITorchError aoti_torch_mps_dispatch_single(AOTIMetalKernelFunctionHandle kernel, uint64_t n) {
  return aoti_torch_mps_dispatch_single_with_group_size(kernel, n, std::min(n, max_group));
}

AOTITorchError aoti_torch_mps_dispatch_single_with_group_size(
    AOTIMetalKernelFunctionHandle kernel,
    uint64_t threads,
    uint64_t group) {
  return guarded([&] { dispatch(kernel, {threads, 1, 1}, {group, 1, 1}); });
}

AOTITorchError aoti_torch_mps_dispatch_array(
    AOTIMetalKernelFunctionHandle kernel,
    const uint64_t* threads,
    size_t dims) {
  return guarded([&] { dispatch(kernel, extent(threads, dims), {max_group, 1, 1}); });
}

AOTITorchError aoti_torch_mps_dispatch_array_with_group_size(
    AOTIMetalKernelFunctionHandle kernel,
    const uint64_t* threads,
    size_t dims,
    const uint64_t* group,
    size_t group_dims) {
  return guarded([&] {
    require(dims == group_dims, "the grid and the group differ in their dimensions");
    dispatch(kernel, extent(threads, dims), extent(group, group_dims));
  });
}

} // extern "C"
