// The dtype of a complex number's parts. Any other dtype is its own.
inline torch::headeronly::ScalarType real_dtype(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return dtype == ScalarType::ComplexHalf  ? ScalarType::Half
      : dtype == ScalarType::ComplexFloat  ? ScalarType::Float
      : dtype == ScalarType::ComplexDouble ? ScalarType::Double
                                           : dtype;
}
