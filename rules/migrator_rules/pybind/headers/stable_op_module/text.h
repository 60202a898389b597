HIDDEN_NAMESPACE_BEGIN(stable_op_module)

template <>
struct Crossing<std::string_view> {
  using In = std::string;
  using Out = std::string;
  static std::string_view take(const In& text) {
    return text;
  }
  static Out give(std::string_view text) {
    return Out(text);
  }
};

// A null pointer is None.
template <>
struct Crossing<const char*> {
  using In = std::optional<std::string>;
  using Out = In;
  static const char* take(const In& text) {
    return text ? text->c_str() : nullptr;
  }
  static Out give(const char* text) {
    return text ? Out(text) : std::nullopt;
  }
};

HIDDEN_NAMESPACE_END(stable_op_module)
