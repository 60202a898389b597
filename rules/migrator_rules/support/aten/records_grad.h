// Whether autograd would record an op on any of `tensors`.
inline bool records_grad(std::initializer_list<torch::stable::Tensor> tensors) {
  if (!aoti_torch_grad_mode_is_enabled()) {
    return false;
  }
  for (const auto& tensor : tensors) {
    const auto alias = stable_compat::tensor_op("aten::alias", "", tensor);
    if (!stable_compat::call_op<bool>("aten::is_leaf", "", alias)) {
      return true;
    }
  }
  return false;
}
