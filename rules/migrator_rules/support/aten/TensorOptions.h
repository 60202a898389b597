// The dtype, device and layout of a tensor to be made. What is not set is left
// to the op's own default.
class TensorOptions {
  using ScalarType = torch::headeronly::ScalarType;
  using DeviceType = torch::headeronly::DeviceType;
  using Layout = torch::headeronly::Layout;
  using MemoryFormat = torch::headeronly::MemoryFormat;
  using Device = torch::stable::Device;

 public:
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(Layout layout) : layout_(layout) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(Device(type)) {}
  TensorOptions(DeviceType type, int32_t index) : device_(Device(type, index)) {}
  TensorOptions(const std::string& device) : device_(Device(device)) {}
  TensorOptions(const char* device) : device_(Device(std::string(device))) {}

  TensorOptions dtype(std::optional<ScalarType> dtype) const {
    return with(&TensorOptions::dtype_, dtype);
  }
  template <typename T>
  TensorOptions dtype() const {
    return dtype(torch::headeronly::CppTypeToScalarType<T>::value);
  }
  TensorOptions device(std::optional<Device> device) const {
    return with(&TensorOptions::device_, device);
  }
  template <typename = void> // for braces; a template, so that it loses any tie
  TensorOptions device(Device device) const {
    return with(&TensorOptions::device_, std::make_optional(device));
  }
  TensorOptions device(const char* name) const {
    return device(Device(std::string(name)));
  }
  TensorOptions device(DeviceType type, int32_t index) const {
    return device(Device(type, index));
  }
  TensorOptions device_index(int32_t index) const {
    return device(DeviceType::CUDA, index);
  }
  TensorOptions layout(std::optional<Layout> layout) const {
    return with(&TensorOptions::layout_, layout);
  }
  TensorOptions pinned_memory(std::optional<bool> pinned) const {
    return with(&TensorOptions::pinned_memory_, pinned);
  }
  TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }

  ScalarType dtype() const {
    return dtype_ ? *dtype_ : stable_compat::default_dtype();
  }
  Device device() const {
    return device_.value_or(Device(DeviceType::CPU));
  }
  Layout layout() const {
    return layout_.value_or(Layout::Strided);
  }
  std::optional<ScalarType> dtype_opt() const {
    return dtype_;
  }
  std::optional<Device> device_opt() const {
    return device_;
  }
  std::optional<Layout> layout_opt() const {
    return layout_;
  }
  std::optional<bool> pinned_memory_opt() const {
    return pinned_memory_;
  }
  std::optional<MemoryFormat> memory_format_opt() const {
    return memory_format_;
  }

 private:
  template <typename T>
  TensorOptions with(T TensorOptions::*field, const T& value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<Layout> layout_;
  std::optional<bool> pinned_memory_;
  std::optional<MemoryFormat> memory_format_;
};
