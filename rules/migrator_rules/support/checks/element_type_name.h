// The C++ type's name as GCC spells it, which is how ATen printed `dtype()`.
inline std::string element_type_name(torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  static const std::pair<ScalarType, const char*> names[] = {
      {ScalarType::Undefined, "nullptr (uninitialized)"},
      {ScalarType::Bool, "bool"},
      {ScalarType::Byte, "unsigned char"},
      {ScalarType::Char, "signed char"},
      {ScalarType::Short, "short int"},
      {ScalarType::Int, "int"},
      {ScalarType::Long, "long int"},
      {ScalarType::Float, "float"},
      {ScalarType::Double, "double"},
      {ScalarType::ComplexHalf, "c10::complex<c10::Half>"},
      {ScalarType::ComplexFloat, "c10::complex<float>"},
      {ScalarType::ComplexDouble, "c10::complex<double>"},
      {ScalarType::UInt16, "short unsigned int"},
      {ScalarType::UInt32, "unsigned int"},
      {ScalarType::UInt64, "long unsigned int"},
  };
  for (const auto& [known, name] : names) {
    if (known == dtype) {
      return name;
    }
  }
  return std::string("c10::") + torch::headeronly::toString(dtype);
}
