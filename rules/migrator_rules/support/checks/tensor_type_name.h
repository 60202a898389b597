// The name that reached Python in ATen's messages: "torch.cuda.FloatTensor" for
// the types that have such a class, and else one like "CPUBoolType".
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  const std::string dtype = torch::headeronly::toString(tensor.scalar_type());
  const std::string classes = " Byte Char Short Int Long Half Float Double ";
  if ((tensor.is_cpu() || tensor.is_cuda()) &&
      classes.find(" " + dtype + " ") != std::string::npos) {
    return (tensor.is_cuda() ? "torch.cuda." : "torch.") + dtype + "Tensor";
  }
  std::string device = stable_compat::show(tensor.device().type());
  for (char& letter : device) {
    letter += 'A' - 'a';
  }
  return (device == "META" ? "Meta" : device) + dtype + "Type";
}
