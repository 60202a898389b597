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
  STD_TORCH_CHECK(
      index.numel() == (source.dim() == 0 ? 1 : source.size(dim)),
      "index_add_(): Number of indices should be equal to source.size(dim)");
  std::vector<int64_t> shape(source.dim(), 1);
  for (int64_t each = 0; each < source.dim(); ++each) {
    if (each == dim || each == dim + source.dim()) {
      shape[each] = index.numel();
    } else {
      STD_TORCH_CHECK(
          source.size(each) == self.size(each),
          "source tensor shape must match self tensor shape, excluding the specified dimension");
    }
  }
  const auto line = torch::stable::reshape(
      torch::stable::to(index, torch::headeronly::ScalarType::Long), shape);
  const auto scaled = alpha.toDouble() == 1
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
