// `options`, with the dtype that `torch::tensor` gives to values of type T if it
// has none: int and int64_t make int64, float and double make the default
// dtype, and every other type makes its own.
template <typename T>
stable_compat::TensorOptions literal_options(
    const stable_compat::TensorOptions& options) {
  if (options.dtype_opt()) {
    return options;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return options.dtype(stable_compat::default_dtype());
  } else if constexpr (std::is_enum_v<T> || (std::is_integral_v<T> && sizeof(T) >= 4)) {
    return options.dtype(torch::headeronly::ScalarType::Long);
  } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, uint16_t>) {
    return options.dtype(torch::headeronly::ScalarType::Long); // promoted to int
  } else {
    return options.dtype(torch::headeronly::CppTypeToScalarType<T>::value);
  }
}
