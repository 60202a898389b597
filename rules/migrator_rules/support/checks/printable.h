// For code that prints values of many types: the text of those that only ATen
// could print, and any other value as it is.
template <typename T>
struct NeedsPrinter
    : std::bool_constant<
          std::is_same_v<T, torch::stable::Device> || std::is_same_v<T, torch::headeronly::DeviceType> ||
          std::is_same_v<T, torch::headeronly::Layout> || std::is_same_v<T, torch::headeronly::MemoryFormat>> {};
template <typename T>
struct NeedsPrinter<torch::headeronly::HeaderOnlyArrayRef<T>> : std::true_type {};
template <typename T>
struct NeedsPrinter<std::optional<T>> : std::true_type {};
template <typename T>
struct NeedsPrinter<std::vector<T>> : std::true_type {};

template <typename T>
decltype(auto) printable(const T& value) {
  if constexpr (NeedsPrinter<T>::value) {
    return stable_compat::printed(value);
  } else {
    return (value);
  }
}
