// The dtype that `dtype` is promoted to beside plain numbers. A number widens
// it only by being of a higher kind, and then to that kind's default.
inline torch::headeronly::ScalarType number_dtype(
    torch::headeronly::ScalarType dtype,
    std::initializer_list<std::optional<stable_compat::Scalar>> numbers) {
  using torch::headeronly::ScalarType;
  for (const auto& number : numbers) {
    if (number && number->kind() > stable_compat::number_kind(dtype)) {
      const bool is_real = stable_compat::number_kind(dtype) == NumberKind::Floating;
      if (number->kind() == NumberKind::Integer) {
        dtype = ScalarType::Long;
      } else if (!is_real) {
        dtype = stable_compat::default_dtype();
      }
      if (number->kind() == NumberKind::Complex) {
        dtype = dtype == ScalarType::Double ? ScalarType::ComplexDouble
            : dtype == ScalarType::Half     ? ScalarType::ComplexHalf
                                            : ScalarType::ComplexFloat;
      }
    }
  }
  return dtype;
}
