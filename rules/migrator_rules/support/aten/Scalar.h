// A number that remembers whether it was a bool, an integer, a floating-point
// or a complex value, because type promotion depends on that.
class Scalar {
  template <typename T>
  static constexpr bool is_complex =
      std::is_same_v<T, torch::headeronly::complex<float>> ||
      std::is_same_v<T, torch::headeronly::complex<double>>;

 public:
  Scalar() = default;
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T value)
      : kind_(std::is_same_v<T, bool> ? NumberKind::Bool : NumberKind::Integer),
        integer_(static_cast<int64_t>(value)),
        real_(static_cast<double>(value)) {
    STD_TORCH_CHECK(
        (integer_ < 0) == (real_ < 0), "a scalar must fit in int64_t");
  }
  template <typename T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  Scalar(T value)
      : kind_(NumberKind::Floating), real_(static_cast<double>(value)) {}
  Scalar(torch::headeronly::Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(torch::headeronly::BFloat16 value)
      : Scalar(static_cast<float>(value)) {}
  template <typename T>
  Scalar(torch::headeronly::complex<T> value)
      : kind_(NumberKind::Complex), real_(value.real()), imag_(value.imag()) {}
  template <
      typename T,
      std::enable_if_t<std::is_enum_v<T> && std::is_convertible_v<T, int>, int> = 0>
  Scalar(T enumerator) : Scalar(+enumerator) {}

  stable_compat::NumberKind kind() const {
    return kind_;
  }
  bool isBoolean() const {
    return kind_ == NumberKind::Bool;
  }
  bool isFloatingPoint() const {
    return kind_ == NumberKind::Floating;
  }
  bool isComplex() const {
    return kind_ == NumberKind::Complex;
  }
  bool isIntegral(bool includeBool) const {
    return kind_ == NumberKind::Integer || (includeBool && isBoolean());
  }
  // Whether toDouble() loses nothing.
  bool fitsDouble() const {
    constexpr int64_t limit = int64_t{1} << 53;
    return -limit <= integer_ && integer_ <= limit;
  }

  // Throws on overflow, as ATen does. Negative integers wrap into unsigned types.
  template <typename T>
  T to() const {
    if constexpr (std::is_same_v<T, bool>) {
      return real_ != 0 || imag_ != 0;
    } else if constexpr (is_complex<T>) {
      using Part = typename T::value_type;
      return T(Scalar(real_).to<Part>(), Scalar(imag_).to<Part>());
    } else {
      using Limits = std::numeric_limits<T>;
      const auto high = static_cast<double>(Limits::max());
      const bool wraps = !Limits::is_signed && isIntegral(true);
      const auto low = wraps ? -high : static_cast<double>(Limits::lowest());
      const bool fits = (low <= real_ && real_ <= high) ||
          (Limits::has_infinity && !std::isfinite(real_));
      STD_TORCH_CHECK(
          fits && imag_ == 0,
          "value cannot be converted to type ",
          type_name<T>(),
          " without overflow");
      return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(real_);
    }
  }
  bool toBool() const {
    return to<bool>();
  }
  uint8_t toByte() const {
    return to<uint8_t>();
  }
  int8_t toChar() const {
    return to<int8_t>();
  }
  int16_t toShort() const {
    return to<int16_t>();
  }
  int toInt() const {
    return to<int>();
  }
  int64_t toLong() const {
    return to<int64_t>();
  }
  float toFloat() const {
    return to<float>();
  }
  double toDouble() const {
    return to<double>();
  }
  torch::headeronly::Half toHalf() const {
    return to<torch::headeronly::Half>();
  }
  torch::headeronly::BFloat16 toBFloat16() const {
    return to<torch::headeronly::BFloat16>();
  }
  torch::headeronly::complex<float> toComplexFloat() const {
    return to<torch::headeronly::complex<float>>();
  }
  torch::headeronly::complex<double> toComplexDouble() const {
    return {real_, imag_};
  }
  Scalar operator-() const {
    if (isComplex()) {
      return -toComplexDouble();
    }
    return isFloatingPoint() ? Scalar(-real_) : Scalar(-integer_);
  }

 private:
  template <typename T>
  static std::string type_name() {
    if constexpr (std::is_same_v<T, int>) {
      return "int";
    } else if constexpr (std::is_integral_v<T>) {
      return (std::is_signed_v<T> ? "int" : "uint") +
          std::to_string(8 * sizeof(T)) + "_t";
    } else if constexpr (std::is_floating_point_v<T>) {
      return std::is_same_v<T, float> ? "float" : "double";
    } else {
      return std::is_same_v<T, torch::headeronly::Half> ? "c10::Half"
                                                        : "c10::BFloat16";
    }
  }

  NumberKind kind_ = NumberKind::Integer;
  int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};
