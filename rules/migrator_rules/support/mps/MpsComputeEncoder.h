// A Metal compute encoder, or nil. It remembers a kernel and its arguments,
// which may be set in any order and stay set, and encodes them at each
// dispatch. Copies refer to the same encoder.
class MpsComputeEncoder {
 public:
  MpsComputeEncoder(std::nullptr_t = nullptr) {}

  static MpsComputeEncoder create() {
    MpsComputeEncoder encoder;
    encoder.state_ = std::make_shared<State>();
    return encoder;
  }

  operator const void*() const {
    return state_.get();
  }

  void set_kernel(AOTIMetalKernelFunctionHandle kernel) const {
    state().kernel = kernel;
  }

  // The shim passes from 1 to 4096 bytes by value. Other sizes need a buffer.
  void set_bytes(unsigned index, const void* bytes, size_t size) const {
    if (size == 0 || size > 4096) {
      set(index, stable_compat::mps_copied_buffer(bytes, size));
    } else {
      set(index, stable_compat::MpsArgument(bytes, size));
    }
  }

  template <typename... Args>
  void set_args(unsigned index, const Args&... args) const {
    (set(index++, args), ...);
  }

  void set_threadgroup_memory(unsigned index, size_t size) const {
    state().threadgroup_bytes[index] = size;
  }

  void dispatch_threads(stable_compat::MpsSize grid) const {
    encode([&](auto kernel) { stable_compat::mps_dispatch_threads(kernel, grid); });
  }

  void dispatch_threads(stable_compat::MpsSize grid, stable_compat::MpsSize group) const {
    encode([&](auto kernel) { stable_compat::mps_dispatch_threads(kernel, grid, group); });
  }

  void dispatch_threadgroups(stable_compat::MpsSize groups, stable_compat::MpsSize group) const {
    dispatch_threads(stable_compat::mps_threads(groups, group), group);
  }

  void dispatch_rows(stable_compat::MpsSize grid) const {
    encode([&](auto kernel) { stable_compat::mps_dispatch_rows(kernel, grid); });
  }

 private:
  struct State {
    AOTIMetalKernelFunctionHandle kernel = nullptr;
    std::map<unsigned, std::pair<stable_compat::MpsArgument, stable_compat::MpsBuffer>> args;
    std::map<unsigned, size_t> threadgroup_bytes;
  };

  State& state() const {
    STD_TORCH_CHECK(state_, "The Metal encoder is nil");
    return *state_;
  }

  void set(unsigned index, const stable_compat::MpsBuffer& buffer) const {
    state().args.insert_or_assign(index, std::pair(stable_compat::MpsArgument(buffer.tensor()), buffer));
  }

  template <typename T>
  void set(unsigned index, const T& value) const {
    set_value(index, value, 0);
  }

  template <typename T, typename Element = typename T::value_type>
  auto set_value(unsigned index, const T& values, int) const -> decltype(values.size(), void()) {
    set_bytes(index, values.data(), values.size() * sizeof(Element));
  }

  template <typename T>
  void set_value(unsigned index, const T& value, long) const {
    if constexpr (sizeof(T) > 4096) {
      set_bytes(index, &value, sizeof(T));
    } else {
      state().args.insert_or_assign(index, std::pair(stable_compat::MpsArgument(value), nullptr));
    }
  }

  // The shader declares its threadgroup memory with the sizes that this defines.
  AOTIMetalKernelFunctionHandle sized_kernel() const {
    if (!state().kernel || state().threadgroup_bytes.empty()) {
      return state().kernel;
    }
    std::string defines = "#define THREADGROUP_BYTES(index) (";
    for (const auto& [index, size] : state().threadgroup_bytes) {
      const size_t aligned = std::max<size_t>((size + 15) / 16 * 16, 16);
      defines += "(index) == " + std::to_string(index) + " ? " + std::to_string(aligned) + " : ";
    }
    auto kernel = stable_compat::mps_specialize(state().kernel, defines + "16)\n");
    STD_TORCH_CHECK(kernel, torch_exception_get_what_without_backtrace());
    return kernel;
  }

  template <typename Dispatch>
  void encode(const Dispatch& dispatch) const {
    const auto kernel = sized_kernel();
    std::vector<stable_compat::MpsBuffer> buffers;
    for (const auto& [index, arg] : state().args) {
      buffers.push_back(arg.second);
    }
    stable_compat::mps_with_buffers(buffers, [&] {
      stable_compat::mps_encode(kernel, [&] {
        STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(kernel));
        for (const auto& [index, arg] : state().args) {
          arg.first.bind(kernel, index);
        }
        dispatch(kernel);
      });
    });
  }

  std::shared_ptr<State> state_;
};
