// The only element of a real tensor, as the kind of number that it holds.
inline stable_compat::Scalar item_number(const torch::stable::Tensor& self) {
  switch (stable_compat::number_kind(self)) {
    case NumberKind::Bool:
      return stable_compat::item<bool>(self);
    case NumberKind::Integer:
      return stable_compat::item<int64_t>(self);
    default:
      return stable_compat::item<double>(self);
  }
}
