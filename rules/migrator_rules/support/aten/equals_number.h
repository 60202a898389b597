// Whether `number` is exactly the real `value`.
inline bool equals_number(const stable_compat::Scalar& number, double value) {
  return number.kind() != NumberKind::Complex && number.toDouble() == value;
}
