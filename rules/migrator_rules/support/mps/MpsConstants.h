// Values for a shader's function constants. The shader reads them through the
// macros that `defines` gives.
class MpsConstants {
 public:
  template <typename T>
  void set(size_t index, const void* bytes) const {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    std::ostringstream text;
    text.imbue(std::locale::classic());
    if constexpr (!std::is_floating_point_v<T>) {
      text << +value << (std::is_signed_v<T> ? "l" : "ul");
    } else if (std::isfinite(value)) {
      text.precision(std::numeric_limits<T>::max_digits10);
      text << std::showpoint << value << 'f';
    } else {
      text << (value < 0 ? "-" : "") << (std::isnan(value) ? "NAN" : "INFINITY");
    }
    (*values_)[index] = text.str();
  }

  std::string defines() const {
    std::string value = "#define FUNCTION_CONSTANT(T, index) (";
    std::string is_set = "#define HAS_FUNCTION_CONSTANT(index) (";
    for (const auto& [index, text] : *values_) {
      const std::string test = "(index) == " + std::to_string(index);
      value += test + " ? (T)(" + text + ") : ";
      is_set += test + " || ";
    }
    return value + "(T)0)\n" + is_set + "false)\n";
  }

 private:
  // Copies share their values, as pointers to Metal's object did.
  std::shared_ptr<std::map<size_t, std::string>> values_ =
      std::make_shared<std::map<size_t, std::string>>();
};
