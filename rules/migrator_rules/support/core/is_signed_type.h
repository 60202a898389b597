inline bool is_signed_type(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  return dtype != ScalarType::Bool && dtype != ScalarType::Byte &&
      dtype != ScalarType::Float8_e8m0fnu &&
      std::strncmp(torch::headeronly::toString(dtype), "UInt", 4) != 0;
}
