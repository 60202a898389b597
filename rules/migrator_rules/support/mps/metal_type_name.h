// What Metal calls a dtype: the suffix of a kernel's name.
inline std::string metal_type_name(torch::headeronly::ScalarType dtype) {
  using Type = torch::headeronly::ScalarType;
  constexpr std::pair<Type, const char*> names[] = {
      {Type::Float, "float"},
      {Type::Half, "half"},
      {Type::BFloat16, "bfloat"},
      {Type::Bool, "bool"},
      {Type::Char, "char"},
      {Type::Short, "short"},
      {Type::Int, "int"},
      {Type::Long, "long"},
      {Type::Byte, "uchar"},
      {Type::UInt16, "ushort"},
      {Type::UInt32, "uint"},
      {Type::UInt64, "ulong"},
      {Type::ComplexHalf, "half2"},
      {Type::ComplexFloat, "float2"}};
  for (const auto& [type, name] : names) {
    if (type == dtype) {
      return name;
    }
  }
  STD_TORCH_CHECK(false, "Undefined type ", torch::headeronly::toString(dtype));
}

inline std::string metal_type_name(const torch::stable::Tensor& tensor) {
  return metal_type_name(tensor.scalar_type());
}

inline std::string metal_type_name(
    const std::optional<torch::stable::Tensor>& tensor) {
  return tensor ? metal_type_name(*tensor) : "void";
}
