inline stable_compat::NumberKind number_kind(
    torch::headeronly::ScalarType dtype) {
  using torch::headeronly::ScalarType;
  switch (dtype) {
    case ScalarType::Bool:
      return NumberKind::Bool;
    case ScalarType::Byte:
    case ScalarType::Char:
    case ScalarType::Short:
    case ScalarType::Int:
    case ScalarType::Long:
    case ScalarType::UInt16:
    case ScalarType::UInt32:
    case ScalarType::UInt64:
      return NumberKind::Integer;
    case ScalarType::ComplexHalf:
    case ScalarType::ComplexFloat:
    case ScalarType::ComplexDouble:
      return NumberKind::Complex;
    default:
      return NumberKind::Floating;
  }
}

inline stable_compat::NumberKind number_kind(
    const torch::stable::Tensor& tensor) {
  return number_kind(tensor.scalar_type());
}
