inline bool is_float8_type(torch::headeronly::ScalarType dtype) {
  return std::strncmp(torch::headeronly::toString(dtype), "Float8", 6) == 0;
}
