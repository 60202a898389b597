// What `toString()` gave for a tensor, such as "CPUFloatType".
inline std::string type_string(const torch::stable::Tensor& tensor) {
  if (!tensor.defined()) return "UndefinedType";
  const auto on = tensor.device().type();
  using Type = decltype(on);
  const std::string device = on == Type::CPU ? "CPU" : on == Type::CUDA ? "CUDA"
      : on == Type::MPS ? "MPS" : on == Type::XPU ? "XPU" : on == Type::Meta ? "Meta" : "PrivateUse1";
  const bool is_sparse = tensor.layout() == torch::headeronly::Layout::Sparse;
  return (is_sparse ? "Sparse" : "") + device + toString(tensor.scalar_type()) + "Type";
}
