// The dtype that `dtype` is promoted to beside plain numbers. A number widens
// it only by being of a higher kind, and then to that kind's default.
inline torch::headeronly::ScalarType number_dtype(
    torch::headeronly::ScalarType dtype,
    std::initializer_list<std::optional<stable_compat::Scalar>> numbers) {
  for (const auto& number : numbers) {
    if (number && number->kind() > stable_compat::number_kind(dtype)) {
      dtype = number->isFloatingPoint() ? stable_compat::default_dtype()
                                        : torch::headeronly::ScalarType::Long;
    }
  }
  return dtype;
}
