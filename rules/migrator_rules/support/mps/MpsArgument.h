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
    return values.size() == 0 ? std::string(sizeof(Element), '\0')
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
