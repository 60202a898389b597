inline bool is_reduced_floating_type(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return stable_compat::is_floating_type(dtype) && dtype != ScalarType::Float &&
      dtype != ScalarType::Double;
}
