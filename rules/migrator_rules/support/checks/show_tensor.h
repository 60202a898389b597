// The last line of what ATen printed for a tensor, such as "[ CPUFloatType{2,3} ]".
inline std::string show_tensor(const torch::stable::Tensor& x) {
  if (!x.defined()) {
    return "[ Tensor (undefined) ]";
  }
  std::string sizes;
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    sizes += (dim ? "," : "") + std::to_string(x.size(dim));
  }
  return "[ " + stable_compat::type_name(x, /*in_error=*/false) + "{" + sizes + "} ]";
}
