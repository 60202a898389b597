// Calls an op's tensor-tensor overload with a plain number on one side.
template <typename... Rest>
torch::stable::Tensor number_op(
    const char* name,
    const char* overload,
    const torch::stable::Tensor& left,
    const stable_compat::Scalar& right,
    const Rest&... rest) {
  if (const auto alike = stable_compat::number_like(left, right)) {
    return stable_compat::tensor_op(name, overload, left, *alike, rest...);
  }
  return stable_compat::with_number(
      left, right, [&](const auto& tensor, const auto& number) {
        return stable_compat::tensor_op(name, overload, tensor, number, rest...);
      });
}

inline torch::stable::Tensor number_op(
    const char* name,
    const char* overload,
    const stable_compat::Scalar& left,
    const torch::stable::Tensor& right) {
  return stable_compat::with_number(
      right, left, [&](const auto& tensor, const auto& number) {
        return stable_compat::tensor_op(name, overload, number, tensor);
      });
}
