// The name that reached Python in ATen's errors: "torch.cuda.FloatTensor" for
// the types that have such a class, and else one like "CPUBoolType".
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  if (tensor.defined() && (tensor.is_cpu() || tensor.is_cuda())) {
    const std::string dtype = torch::headeronly::toString(tensor.scalar_type());
    const std::string classes = " Byte Char Short Int Long Half Float Double ";
    if (classes.find(" " + dtype + " ") != std::string::npos) {
      const bool is_sparse = tensor.layout() == torch::headeronly::Layout::Sparse;
      return (tensor.is_cuda() ? "torch.cuda." : "torch.") +
          std::string(is_sparse ? "sparse." : "") + dtype + "Tensor";
    }
  }
  return stable_compat::type_string(tensor);
}
