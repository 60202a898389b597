// addcmul or addcdiv. Their `_foreach` forms read `value` from a tensor, which
// is how it crosses the stable ABI. They have no gradient.
inline torch::stable::Tensor addc_op(
    const char* foreach_name,
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& tensor1,
    const torch::stable::Tensor& tensor2,
    const stable_compat::Scalar& value) {
  using List = std::vector<torch::stable::Tensor>;
  return stable_compat::call_op<List>(
      foreach_name,
      "Tensor",
      List{self},
      List{tensor1},
      List{tensor2},
      torch::stable::unsqueeze(stable_compat::number_tensor(value), 0))[0];
}
