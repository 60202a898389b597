HIDDEN_NAMESPACE_BEGIN(stable_op_module)

// A Scalar crosses as {kind, high, low}, where kind is 0 for a bool, 1 for an
// integer and 2 for a float. An integer is high * 2^32 + low, so no bit is lost.
template <>
struct Crossing<stable_compat::Scalar> {
  using In = std::vector<double>;
  using Out = In;
  static constexpr int64_t kHigh = int64_t{1} << 32;

  static stable_compat::Scalar take(const In& parts) {
    if (parts.at(0) == 1) {
      return static_cast<int64_t>(parts.at(1)) * kHigh + static_cast<int64_t>(parts.at(2));
    }
    return parts.at(0) == 0 ? stable_compat::Scalar(parts.at(2) != 0) : parts.at(2);
  }
  static Out give(const stable_compat::Scalar& number) {
    STD_TORCH_CHECK(
        number.isFloatingPoint() || number.isIntegral(/*includeBool=*/true),
        "an op cannot return a complex Scalar");
    if (number.isIntegral(/*includeBool=*/false)) {
      const int64_t whole = number.toLong();
      return {1, static_cast<double>(whole / kHigh), static_cast<double>(whole % kHigh)};
    }
    return {number.isBoolean() ? 0.0 : 2.0, 0, number.toDouble()};
  }
};

HIDDEN_NAMESPACE_END(stable_op_module)
