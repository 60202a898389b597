inline bool is_complex_type(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return dtype == ScalarType::ComplexFloat ||
      dtype == ScalarType::ComplexDouble || dtype == ScalarType::ComplexHalf;
}
