// Remembers a kernel and its arguments, and encodes them at each dispatch.
// As on a Metal encoder, they may be set in any order and stay set.
class MpsEncoder {
 public:
  MpsEncoder() = default;
  MpsEncoder(const MpsEncoder&) = delete; // a copy would lose what is set on it

  void set_kernel(AOTIMetalKernelFunctionHandle kernel) {
    kernel_ = kernel;
  }

  void set_bytes(unsigned index, const void* bytes, size_t size) {
    args_.insert_or_assign(index, stable_compat::MpsArgument(bytes, size));
  }

  template <typename... Args>
  void set_args(unsigned index, const Args&... args) {
    (args_.insert_or_assign(index++, stable_compat::MpsArgument(args)), ...);
  }

  void dispatch_threads(stable_compat::MpsSize grid) const {
    encode([&] { stable_compat::mps_dispatch_threads(kernel_, grid); });
  }

  void dispatch_threads(
      stable_compat::MpsSize grid,
      stable_compat::MpsSize group) const {
    encode([&] { stable_compat::mps_dispatch_threads(kernel_, grid, group); });
  }

  void dispatch_threadgroups(
      stable_compat::MpsSize groups,
      stable_compat::MpsSize group) const {
    dispatch_threads(stable_compat::mps_threads(groups, group), group);
  }

 private:
  template <typename Dispatch>
  void encode(const Dispatch& dispatch) const {
    stable_compat::mps_encode(kernel_, [&] {
      STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(kernel_));
      for (const auto& [index, arg] : args_) {
        arg.bind(kernel_, index);
      }
      dispatch();
    });
  }

  AOTIMetalKernelFunctionHandle kernel_ = nullptr;
  std::map<unsigned, stable_compat::MpsArgument> args_;
};
