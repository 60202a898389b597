// The math library's result for an operand of type T, as ATen typed it.
template <typename T, typename Result>
C10_HOST_DEVICE auto math_result(const Result& result) {
  if constexpr (!std::is_arithmetic_v<Result>) {
    return torch::headeronly::complex<typename Result::value_type>(result);
  } else if constexpr (std::is_class_v<T> && sizeof(T) == 2) {
    return T(result);
  } else {
    return result;
  }
}
