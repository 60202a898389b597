// How a kernel's type crosses the dispatcher, whose only numbers are int64_t,
// double and bool. `Wide` is the type that crosses.
template <typename T, typename = void>
struct Boxing {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  static T narrow(const Wide& value) {
    return static_cast<T>(value);
  }
  static Wide widen(const T& value) {
    return value;
  }
};

template <typename T>
struct Boxing<T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>> {
  using Wide = int64_t;
  static T narrow(int64_t value) {
    const T narrowed = static_cast<T>(value);
    STD_TORCH_CHECK(
        static_cast<int64_t>(narrowed) == value && (std::is_signed_v<T> || value >= 0),
        value, " is out of range for the kernel's parameter");
    return narrowed;
  }
  static int64_t widen(T value) {
    const auto widened = static_cast<int64_t>(value);
    STD_TORCH_CHECK(std::is_signed_v<T> || widened >= 0, value, " is too large for an op's result");
    return widened;
  }
};

template <typename T>
struct Boxing<T, std::enable_if_t<std::is_same_v<T, const char*> || std::is_same_v<T, std::string_view>>> {
  using Wide = std::string;
  static T narrow(const std::string& text) {
    if constexpr (std::is_pointer_v<T>) {
      return text.c_str();
    } else {
      return text;
    }
  }
  static std::string widen(T text) {
    return std::string(text);
  }
};

template <typename T>
struct Boxing<std::optional<T>> {
  using Inner = stable_compat::Boxing<T>;
  using Wide = std::optional<typename Inner::Wide>;
  static auto narrow(const Wide& value) {
    return value ? std::make_optional(Inner::narrow(*value)) : std::nullopt;
  }
  static Wide widen(const std::optional<T>& value) {
    return value ? Wide(Inner::widen(*value)) : std::nullopt;
  }
};

template <typename T>
struct Boxing<std::vector<T>> {
  using Inner = stable_compat::Boxing<T>;
  using Wide = std::vector<typename Inner::Wide>;
  static std::vector<T> narrow(const Wide& values) {
    std::vector<T> narrowed;
    for (const auto& value : values) {
      narrowed.push_back(Inner::narrow(value));
    }
    return narrowed;
  }
  template <typename List>
  static Wide widen(const List& values) {
    Wide widened;
    for (const auto& value : values) {
      widened.push_back(Inner::widen(value));
    }
    return widened;
  }
};

template <typename T>
struct Boxing<torch::headeronly::HeaderOnlyArrayRef<T>> : Boxing<std::vector<T>> {};

template <typename T, size_t N>
struct Boxing<std::array<T, N>> : Boxing<std::vector<T>> {
  static std::array<T, N> narrow(const typename Boxing<std::vector<T>>::Wide& values) {
    STD_TORCH_CHECK(values.size() == N, "expected ", N, " values, but got ", values.size());
    std::array<T, N> narrowed{};
    std::transform(values.begin(), values.end(), narrowed.begin(), Boxing<T>::narrow);
    return narrowed;
  }
};

template <typename... T>
struct Boxing<std::tuple<T...>> {
  // As a parameter it crosses as a list, and as a result as several values.
  using Wide = std::vector<typename Boxing<std::decay_t<std::tuple_element_t<0, std::tuple<T..., int>>>>::Wide>;
  template <typename Tuple = std::tuple<T...>>
  static Tuple narrow(const Wide& values) {
    STD_TORCH_CHECK(
        values.size() == sizeof...(T), "expected ", sizeof...(T), " values, but got ", values.size());
    size_t next = 0;
    return Tuple{Boxing<T>::narrow(values[next++])...};
  }
  static auto widen(const std::tuple<T...>& values) {
    const auto each = [](const auto&... value) {
      return std::make_tuple(Boxing<std::decay_t<T>>::widen(value)...);
    };
    return std::apply(each, values);
  }
};

template <typename A, typename B>
struct Boxing<std::pair<A, B>> : Boxing<std::tuple<A, B>> {
  static std::pair<A, B> narrow(const typename Boxing<std::tuple<A, B>>::Wide& values) {
    return Boxing<std::tuple<A, B>>::template narrow<std::pair<A, B>>(values);
  }
};
