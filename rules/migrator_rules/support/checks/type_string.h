// What `toString()` gave for a tensor, such as "CPUFloatType".
inline std::string type_string(const torch::stable::Tensor& tensor) {
  return tensor.defined() ? stable_compat::type_name(tensor, /*in_error=*/false) : "UndefinedType";
}
