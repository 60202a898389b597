// What a `torch::` factory does to its result: it cuts the autograd history,
// and obeys the options' requires_grad.
inline torch::stable::Tensor new_leaf(
    const torch::stable::Tensor& made,
    bool requires_grad) {
  const auto leaf = stable_compat::call_op<bool>("aten::is_leaf", "", made)
      ? made
      : stable_compat::tensor_op("aten::detach", "", made);
  STD_TORCH_CHECK(
      !requires_grad || stable_compat::number_kind(leaf) >= NumberKind::Floating,
      "Only Tensors of floating point and complex dtype can require gradients");
  return requires_grad ? leaf.set_requires_grad(true) : leaf;
}
