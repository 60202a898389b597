namespace pybind11::detail {

// For the enums whose values are attributes of `torch`, such as torch.float32.
template <typename Enum>
struct torch_constant_caster {
  static constexpr bool is_dtype = std::is_same_v<Enum, torch::headeronly::ScalarType>;
  static constexpr bool is_layout = std::is_same_v<Enum, torch::headeronly::Layout>;
  PYBIND11_TYPE_CASTER(
      Enum,
      const_name<is_dtype>(
          const_name("torch.dtype"),
          const_name<is_layout>("torch.layout", "torch.memory_format")));

  bool load(handle source, bool /*convert*/) {
    for (size_t index = 0; index < stable_compat::python_names<Enum>().size(); ++index) {
      if (source.is(constant(index))) {
        value = static_cast<Enum>(index);
        return true;
      }
    }
    return false;
  }

  static handle cast(Enum value, return_value_policy, handle) {
    return constant(static_cast<size_t>(value)).inc_ref();
  }

 private:
  static handle constant(size_t index) {
    const auto& names = stable_compat::python_names<Enum>();
    static std::vector<PyObject*> cache(names.size());
    return torch_attribute(names.at(index), cache.at(index));
  }
};

template <>
struct type_caster<torch::headeronly::ScalarType>
    : torch_constant_caster<torch::headeronly::ScalarType> {};
template <>
struct type_caster<torch::headeronly::Layout>
    : torch_constant_caster<torch::headeronly::Layout> {};
template <>
struct type_caster<torch::headeronly::MemoryFormat>
    : torch_constant_caster<torch::headeronly::MemoryFormat> {};

} // namespace pybind11::detail
