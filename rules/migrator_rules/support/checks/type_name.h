// A defined tensor's type in ATen's words: "CPUFloatType". In an error that
// reached Python, the oldest types read like "torch.FloatTensor".
inline std::string type_name(const torch::stable::Tensor& x, bool in_error) {
  using Type = torch::headeronly::DeviceType;
  const Type on = x.device().type();
  const std::string dtype = toString(x.scalar_type());
  const bool is_sparse = x.layout() == torch::headeronly::Layout::Sparse;
  const bool is_old = x.scalar_type() <= torch::headeronly::ScalarType::Double;
  if (in_error && is_old && (on == Type::CPU || on == Type::CUDA)) {
    const std::string module = on == Type::CUDA ? "torch.cuda." : "torch.";
    return module + (is_sparse ? "sparse." : "") + dtype + "Tensor";
  }
  const std::string device = on == Type::CPU ? "CPU" : on == Type::CUDA ? "CUDA"
      : on == Type::MPS ? "MPS" : on == Type::XPU ? "XPU" : on == Type::Meta ? "Meta" : "PrivateUse1";
  return (is_sparse ? "Sparse" : "") + device + dtype + "Type";
}
