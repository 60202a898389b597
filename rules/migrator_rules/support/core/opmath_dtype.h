// The dtype that arithmetic is done in: floats under 32 bits widen.
inline torch::headeronly::ScalarType opmath_dtype(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return dtype == ScalarType::ComplexHalf ? ScalarType::ComplexFloat
      : stable_compat::is_reduced_floating_type(dtype) ? ScalarType::Float : dtype;
}
