// index_add_, as a scatter_add_ whose index is spread over the other dims.
inline torch::stable::Tensor index_add_into(
    const torch::stable::Tensor& self,
    int64_t dim,
    const torch::stable::Tensor& index,
    const torch::stable::Tensor& source,
    const stable_compat::Scalar& alpha) {
  STD_TORCH_CHECK(
      index.dim() <= 1 && stable_compat::number_kind(index) == NumberKind::Integer,
      "index_add_(): Index is supposed to be a vector of integers");
  // `expand_as` checks any other number of indices, and leaves it symbolic.
  const bool is_single = index.dim() == 0 ||
      stable_compat::call_op<bool>(
          "aten::is_same_size", "", index, torch::stable::new_empty(index, {1}));
  STD_TORCH_CHECK(
      source.dim() == 0 ? is_single : !is_single || source.size(dim) == 1,
      "index_add_(): Number of indices should be equal to source.size(dim)");
  std::vector<int64_t> shape(source.dim(), 1);
  if (source.dim() > 0) {
    STD_TORCH_CHECK(
        self.dim() == 0 || stable_compat::same_size_but(dim, self, source),
        "source tensor shape must match self tensor shape, excluding the specified dimension");
    shape.at(dim < 0 ? dim + source.dim() : dim) = -1;
  }
  const auto line = torch::stable::reshape(
      torch::stable::to(index, torch::headeronly::ScalarType::Long), shape);
  const auto scaled = stable_compat::equals_number(alpha, 1)
      ? source
      : stable_compat::tensor_op(
            "aten::mul",
            "Tensor",
            source,
            stable_compat::number_as(source, source.scalar_type(), alpha));
  return stable_compat::tensor_op(
      "aten::scatter_add_",
      "",
      self,
      dim,
      stable_compat::tensor_op("aten::expand_as", "", line, source),
      scaled);
}
