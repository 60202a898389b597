inline bool is_integral_type(
    torch::headeronly::ScalarType dtype,
    bool include_bool = false) {
  using torch::headeronly::ScalarType;
  for (ScalarType integer :
       {ScalarType::Char, ScalarType::Short, ScalarType::Int, ScalarType::Long,
        ScalarType::Byte, ScalarType::UInt16, ScalarType::UInt32, ScalarType::UInt64}) {
    if (dtype == integer) {
      return true;
    }
  }
  return include_bool && dtype == ScalarType::Bool;
}
