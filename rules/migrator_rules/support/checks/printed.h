// The text that ATen's headers gave a standard type that has no `<<` of its own.
struct Printer {
  std::ostringstream text;

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_enum_v<T> && !std::is_same_v<T, torch::headeronly::ScalarType>) {
      text << static_cast<std::underlying_type_t<T>>(value);
    } else {
      text << value;
    }
  }
  void add(torch::stable::Device device) { text << stable_compat::show_device(device); }
  void add(torch::headeronly::DeviceType type) { text << stable_compat::show_device(type); }
  void add(torch::headeronly::Layout layout) { text << stable_compat::show_layout(layout); }
  void add(torch::headeronly::MemoryFormat format) { text << stable_compat::show_format(format); }
  template <typename T>
  void add(torch::headeronly::HeaderOnlyArrayRef<T> values) { text << stable_compat::show(values); }
  template <typename T>
  void add(const std::optional<T>& value) {
    value ? add(*value) : add("std::nullopt");
  }
  template <typename First, typename Second>
  void add(const std::pair<First, Second>& pair) {
    add('('), add(pair.first), add(", "), add(pair.second), add(')');
  }
  template <typename... T>
  void add(const std::vector<T...>& items) { add_items(items); }
  template <typename... T>
  void add(const std::set<T...>& items) { add_items(items); }
  template <typename... T>
  void add(const std::map<T...>& items) { add_items(items); }

  template <typename Items>
  void add_items(const Items& items) {
    constexpr size_t kMostShown = 100;
    size_t count = 0;
    for (const auto& item : items) {
      add(count ? " " : "");
      if (count++ == kMostShown) {
        return add("...");
      }
      add(item);
    }
  }
};

template <typename T>
std::string printed(const T& value) {
  Printer printer;
  printer.add(value);
  return printer.text.str();
}
