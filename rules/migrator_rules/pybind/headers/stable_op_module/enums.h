HIDDEN_NAMESPACE_BEGIN(stable_op_module)

// The project's enums cross as their numbers.
template <typename T>
struct Crossing<T, std::enable_if_t<std::is_enum_v<T>>> {
  using In = int64_t;
  using Out = int64_t;
  static T take(int64_t value) {
    return static_cast<T>(value);
  }
  static Out give(T value) {
    return static_cast<int64_t>(value);
  }
};

// An op would return torch's enums as numbers, so they leave by their names.
template <typename Enum>
struct CrossingByName {
  using In = Enum;
  using Out = std::string;
  static Enum take(Enum value) {
    return value;
  }
  static Out give(Enum value) {
    return stable_compat::python_names<Enum>().at(static_cast<size_t>(value));
  }
};

template <>
struct Crossing<torch::headeronly::ScalarType> : CrossingByName<torch::headeronly::ScalarType> {};
template <>
struct Crossing<torch::headeronly::Layout> : CrossingByName<torch::headeronly::Layout> {};
template <>
struct Crossing<torch::headeronly::MemoryFormat>
    : CrossingByName<torch::headeronly::MemoryFormat> {};

HIDDEN_NAMESPACE_END(stable_op_module)
