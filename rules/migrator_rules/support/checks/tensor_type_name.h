// The name that reached Python in ATen's messages: "torch.cuda.FloatTensor" for
// the types that have such a class, and else one like "CPUBoolType".
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  if (!tensor.defined()) {
    return "UndefinedType";
  }
  const std::string dtype = torch::headeronly::toString(tensor.scalar_type());
  const std::string classes = " Byte Char Short Int Long Half Float Double ";
  const bool is_sparse = tensor.layout() == torch::headeronly::Layout::Sparse;
  if ((tensor.is_cpu() || tensor.is_cuda()) &&
      classes.find(" " + dtype + " ") != std::string::npos) {
    return (tensor.is_cuda() ? "torch.cuda." : "torch.") +
        std::string(is_sparse ? "sparse." : "") + dtype + "Tensor";
  }
  std::string device = stable_compat::show(tensor.device().type());
  for (char& letter : device) {
    letter += 'A' - 'a';
  }
  return (is_sparse ? "Sparse" : "") + (device == "META" ? "Meta" : device) + dtype + "Type";
}
