// `self` in the dtype that a norm is asked to work in.
inline torch::stable::Tensor norm_input(
    const torch::stable::Tensor& self,
    std::optional<torch::headeronly::ScalarType> dtype) {
  const auto own = self.scalar_type();
  if (!dtype || stable_compat::number_kind(own) < NumberKind::Floating) {
    return self;
  }
  const auto wider = stable_compat::call_op<torch::headeronly::ScalarType>(
      "aten::promote_types", "", own, *dtype);
  STD_TORCH_CHECK(
      wider == *dtype && stable_compat::number_kind(own) == stable_compat::number_kind(*dtype),
      "the dtype of the input (",
      torch::headeronly::toString(own),
      ") should be convertible without narrowing to the specified dtype (",
      torch::headeronly::toString(*dtype),
      ")");
  return torch::stable::to(self, *dtype);
}
