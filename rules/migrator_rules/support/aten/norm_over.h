// The p-norm over `dims`, or over all dims if there are none. It is the distance
// from zero, because pairwise_distance takes p as a double.
inline torch::stable::Tensor norm_over(
    const torch::stable::Tensor& self,
    const std::optional<stable_compat::Scalar>& p,
    std::optional<torch::headeronly::IntHeaderOnlyArrayRef> dims,
    bool keepdim) {
  STD_TORCH_CHECK(
      stable_compat::number_kind(self) >= NumberKind::Floating,
      "norm(): input dtype should be either floating point or complex. Got ",
      self.scalar_type(),
      " instead.");
  std::vector<int64_t> reduced = dims ? dims->vec() : std::vector<int64_t>();
  if (!p || stable_compat::equals_number(*p, 2)) {
    // An absent Scalar can cross the stable ABI, and an absent p means 2.
    return stable_compat::tensor_op(
        "aten::norm", "ScalarOpt_dim", self, std::nullopt, reduced, keepdim);
  }
  const int64_t rank = self.dim();
  if (rank == 0) {
    stable_compat::tensor_op("aten::squeeze", "dims", self, reduced); // only checks the dims
  }
  if (reduced.empty() || rank == 0) {
    reduced.resize(rank);
    std::iota(reduced.begin(), reduced.end(), 0);
  }
  const int64_t kept = rank - static_cast<int64_t>(reduced.size());
  std::vector<int64_t> last(reduced.size());
  std::iota(last.begin(), last.end(), kept);
  const auto rows = torch::stable::flatten(
      stable_compat::tensor_op("aten::movedim", "intlist", self, reduced, last),
      kept);
  const auto norms = stable_compat::tensor_op(
      "aten::pairwise_distance",
      "",
      rows,
      torch::stable::new_zeros(self, {}),
      p->toDouble(),
      0.0,
      false);
  if (!keepdim) {
    return norms;
  }
  auto padded = norms;
  while (padded.dim() < rank) {
    padded = torch::stable::unsqueeze(padded, -1);
  }
  return torch::stable::clone(
      stable_compat::tensor_op("aten::movedim", "intlist", padded, last, reduced));
}
