// The only element of a tensor, as the kind of number that it holds. It is a
// template since a project's older Scalar is always real.
template <typename Complex = torch::headeronly::complex<double>>
stable_compat::Scalar item_number(const torch::stable::Tensor& self) {
  const auto kind = stable_compat::number_kind(self);
  if constexpr (std::is_constructible_v<Scalar, Complex>) {
    if (kind == NumberKind::Complex) {
      return stable_compat::item<Complex>(self);
    }
  }
  switch (kind) {
    case NumberKind::Bool:
      return stable_compat::item<bool>(self);
    case NumberKind::Integer:
      return stable_compat::item<int64_t>(self);
    default:
      return stable_compat::item<double>(self);
  }
}
