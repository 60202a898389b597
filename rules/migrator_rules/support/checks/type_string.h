// What `toString()` gave for a tensor, such as "CPUFloatType".
inline std::string type_string(const torch::stable::Tensor& tensor) {
  if (!tensor.defined()) {
    return "UndefinedType";
  }
  const bool is_sparse = tensor.layout() == torch::headeronly::Layout::Sparse;
  const std::string device = stable_compat::device_type_name(tensor.device().type());
  return (is_sparse ? "Sparse" : "") + (device == "META" ? "Meta" : device) +
      torch::headeronly::toString(tensor.scalar_type()) + "Type";
}
