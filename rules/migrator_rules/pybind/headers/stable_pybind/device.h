namespace pybind11::detail {

template <>
struct type_caster<torch::stable::Device> {
  PYBIND11_TYPE_CASTER(torch::stable::Device, const_name("torch.device"));

  type_caster() : value(torch::headeronly::DeviceType::CPU) {}

  bool load(handle source, bool /*convert*/) {
    if (!isinstance(source, python_type())) {
      return false;
    }
    value = torch::stable::Device(std::string(str(source)));
    return true;
  }

  static handle cast(const torch::stable::Device& device, return_value_policy, handle) {
    const auto& names = stable_compat::python_names<torch::headeronly::DeviceType>();
    const char* type = names.at(static_cast<size_t>(device.type()));
    const int index = device.index();
    return (device.has_index() ? python_type()(type, index) : python_type()(type)).release();
  }

 private:
  static handle python_type() {
    static PyObject* type = nullptr;
    return torch_attribute("device", type);
  }
};

} // namespace pybind11::detail
