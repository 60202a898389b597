// In ATen's errors, Python showed the oldest types as "torch.cuda.FloatTensor".
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  const std::string plain = stable_compat::type_string(tensor);
  if (!tensor.defined() || !(tensor.is_cpu() || tensor.is_cuda()) ||
      tensor.scalar_type() > torch::headeronly::ScalarType::Double) {
    return plain;
  }
  const std::string module = tensor.is_cuda() ? "torch.cuda." : "torch.";
  return module + (plain[0] == 'S' ? "sparse." : "") + toString(tensor.scalar_type()) + "Tensor";
}
