// self + alpha * other, where an operand is sparse. `subtract` takes only the
// COO layout, and no integers.
inline torch::stable::Tensor add_sparse(
    const torch::stable::Tensor& self,
    const torch::stable::Tensor& other,
    const stable_compat::Scalar& alpha) {
  using torch::headeronly::Layout;
  using torch::stable::Tensor;
  const auto dtype = stable_compat::call_op<torch::headeronly::ScalarType>(
      "aten::result_type", "Tensor", self, other);
  const bool is_whole = stable_compat::number_kind(dtype) < NumberKind::Floating;
  const Layout left = stable_compat::options_of(self).layout();
  const Layout right = stable_compat::options_of(other).layout();
  const auto in_layout = [](const Tensor& tensor, Layout layout) {
    const auto none = std::nullopt;
    return layout == Layout::Strided
        ? stable_compat::tensor_op("aten::to_dense", "", tensor, none, none)
        : stable_compat::tensor_op(
              "aten::to_sparse", "", tensor, std::make_optional(layout), none, none);
  };
  if (left == Layout::Strided && right == Layout::Sparse && !is_whole) {
    return stable_compat::add_dense(self, other, alpha);
  }
  if (left == Layout::Strided || right == Layout::Strided) {
    STD_TORCH_CHECK(
        left != Layout::Sparse,
        "add(sparse, dense) is not supported. Use add(dense, sparse) instead.");
    return stable_compat::add_dense(
        in_layout(self, Layout::Strided), in_layout(other, Layout::Strided), alpha);
  }
  std::vector<Tensor> terms{
      torch::stable::to(in_layout(self, Layout::Sparse), dtype),
      torch::stable::to(in_layout(other, Layout::Sparse), dtype)};
  if (!is_whole) {
    return in_layout(stable_compat::add_dense(terms[0], terms[1], alpha), left);
  }
  STD_TORCH_CHECK(
      alpha.isIntegral(true),
      "For integral input tensors, argument alpha must not be a floating point number.");
  if (!stable_compat::equals_number(alpha, 1)) {
    terms[1] = stable_compat::number_op("aten::mul", "Tensor", terms[1], alpha);
    terms[1] = torch::stable::to(terms[1], dtype);
  }
  const auto stacked = stable_compat::tensor_op("aten::stack", "", terms, int64_t{0});
  return in_layout(
      stable_compat::tensor_op("aten::_sparse_sum", "dim", stacked, std::vector<int64_t>{0}),
      left);
}
