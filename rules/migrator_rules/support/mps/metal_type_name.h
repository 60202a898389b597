// overload: dtype
// What Metal calls a dtype: the suffix of a kernel's name.
inline std::string metal_type_name(torch::headeronly::ScalarType dtype) {
  using Type = torch::headeronly::ScalarType;
  static const std::map<Type, const char*> names = {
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
  STD_TORCH_CHECK(names.count(dtype), "Undefined type ", toString(dtype));
  return names.at(dtype);
}

// overload: tensor
inline std::string metal_type_name(const torch::stable::Tensor& tensor) {
  return stable_compat::metal_type_name(tensor.scalar_type());
}

// overload: optional
inline std::string metal_type_name(const std::optional<torch::stable::Tensor>& tensor) {
  return tensor ? stable_compat::metal_type_name(tensor->scalar_type()) : "void";
}
