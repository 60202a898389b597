// self + value * tensor1 * tensor2, or with `divide`, ... / tensor2.
inline torch::stable::Tensor addc_tensors(
    bool divide,
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& tensor1,
    const torch::stable::Tensor& tensor2,
    const stable_compat::Scalar& value) {
  using torch::headeronly::ScalarType;
  using List = std::vector<torch::stable::Tensor>;
  // The `_foreach` forms run the op itself with `value` read from a tensor, but
  // have no gradient. A tensor that is being traced has no value to read.
  if (!stable_compat::records_grad({self, tensor1, tensor2}) &&
      !stable_compat::is_traced(self)) {
    return stable_compat::call_op<List>(
        divide ? "aten::_foreach_addcdiv" : "aten::_foreach_addcmul",
        "Tensor",
        List{self},
        List{tensor1},
        List{tensor2},
        torch::stable::unsqueeze(stable_compat::number_tensor(value), 0))[0];
  }
  const auto promoted = [](const torch::stable::Tensor& a, const torch::stable::Tensor& b) {
    return stable_compat::call_op<ScalarType>("aten::result_type", "Tensor", a, b);
  };
  const auto dtype = promoted(
      self, torch::stable::to(tensor1.dim() > 0 ? tensor1 : tensor2, promoted(tensor1, tensor2)));
  const auto widened = [&](const torch::stable::Tensor& tensor) {
    const bool is_narrow = dtype == ScalarType::Half || dtype == ScalarType::BFloat16;
    return torch::stable::to(tensor, is_narrow ? ScalarType::Float : dtype);
  };
  const auto term = stable_compat::tensor_op(
      divide ? "aten::div" : "aten::mul", "Tensor", widened(tensor1), widened(tensor2));
  const auto factor = value.isBoolean() ? Scalar(value.toLong()) : value;
  return torch::stable::to(stable_compat::add_tensors(widened(self), term, factor), dtype);
}
