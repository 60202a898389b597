// The stable ABI has no such query, but autograd records a view only of a tensor
// that requires a gradient.
inline bool needs_grad(const torch::stable::Tensor& tensor) {
  if (!tensor.defined()) {
    return false;
  }
  const auto is_leaf = [](const torch::stable::Tensor& each) {
    return stable_compat::call_op<bool>("aten::is_leaf", "", each);
  };
  const stable_compat::GradModeGuard recording(true);
  if (!is_leaf(tensor)) {
    return true;
  }
  // Sparse tensors have no alias.
  const bool is_strided = tensor.layout() == torch::headeronly::Layout::Strided;
  return !is_leaf(
      is_strided ? stable_compat::tensor_op("aten::alias", "", tensor) : torch::stable::clone(tensor));
}
