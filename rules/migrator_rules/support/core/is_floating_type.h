inline bool is_floating_type(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return dtype == ScalarType::Float || dtype == ScalarType::Double ||
      dtype == ScalarType::Half || dtype == ScalarType::BFloat16 ||
      std::strncmp(torch::headeronly::toString(dtype), "Float", 5) == 0;
}
