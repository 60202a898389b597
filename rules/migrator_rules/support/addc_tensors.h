// self + value * tensor1 * tensor2, or with `divide`, ... / tensor2.
inline torch::stable::Tensor addc_tensors(
    bool divide,
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& tensor1,
    const torch::stable::Tensor& tensor2,
    const stable_compat::Scalar& value) {
  if (!stable_compat::records_grad({self, tensor1, tensor2})) {
    return stable_compat::addc_op(
        divide ? "aten::_foreach_addcdiv" : "aten::_foreach_addcmul",
        self,
        tensor1,
        tensor2,
        value);
  }
  const auto term = stable_compat::tensor_op(
      divide ? "aten::div" : "aten::mul", "Tensor", tensor1, tensor2);
  return stable_compat::add_tensors(self, term, value.toDouble());
}
