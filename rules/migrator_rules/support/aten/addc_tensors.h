// self + value * tensor1 * tensor2, or with `divide`, ... / tensor2. The
// `_foreach` forms read `value` from a tensor, but they have no gradient.
inline torch::stable::Tensor addc_tensors(
    bool divide,
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& tensor1,
    const torch::stable::Tensor& tensor2,
    const stable_compat::Scalar& value) {
  if (stable_compat::records_grad({self, tensor1, tensor2})) {
    const auto term = stable_compat::tensor_op(
        divide ? "aten::div" : "aten::mul", "Tensor", tensor1, tensor2);
    return stable_compat::add_tensors(self, term, value.toDouble());
  }
  using List = std::vector<torch::stable::Tensor>;
  return stable_compat::call_op<List>(
      divide ? "aten::_foreach_addcdiv" : "aten::_foreach_addcmul",
      "Tensor",
      List{self},
      List{tensor1},
      List{tensor2},
      torch::stable::unsqueeze(stable_compat::number_tensor(value), 0))[0];
}
