// Such as "CPUFloatType", which Python shows as "torch.FloatTensor".
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  std::string name = stable_compat::show(tensor.device().type());
  for (char& letter : name) {
    letter += letter >= 'a' ? 'A' - 'a' : 0;
  }
  return (name == "META" ? "Meta" : name) +
      torch::headeronly::toString(tensor.scalar_type()) + "Type";
}
