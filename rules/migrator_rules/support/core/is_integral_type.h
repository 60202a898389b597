inline bool is_integral_type(
    torch::headeronly::ScalarType dtype,
    bool include_bool = false) {
  if (dtype == torch::headeronly::ScalarType::Bool) {
    return include_bool;
  }
  return !stable_compat::is_floating_type(dtype) &&
      !stable_compat::is_complex_type(dtype);
}
