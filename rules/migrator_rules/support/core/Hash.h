// Hashes what std::hash does, and tuples, ranges, devices and classes with a
// static `hash` as well.
template <typename T>
struct Hash {
  size_t operator()(const T& value) const { return of(value, 0); }

 private:
  template <typename... Parts>
  static size_t mixed(size_t sum, const Parts&... parts) {
    ((sum = sum * 1000003 + Hash<Parts>()(parts)), ...);
    return sum;
  }
  // The last parameter ranks the overloads.
  template <typename U>
  static auto of(const U& value, int) -> decltype(std::hash<U>()(value)) {
    return std::hash<U>()(value);
  }
  template <typename U>
  static auto of(const U& value, long) -> decltype(size_t(U::hash(value))) {
    return U::hash(value);
  }
  static size_t of(const torch::stable::Device& device, long) {
    return mixed(0, device.type(), device.index());
  }
  template <typename First, typename Second>
  static size_t of(const std::pair<First, Second>& pair, long) {
    return mixed(0, pair.first, pair.second);
  }
  template <typename... Parts>
  static size_t of(const std::tuple<Parts...>& tuple, long) {
    return std::apply([](const auto&... parts) { return mixed(0, parts...); }, tuple);
  }
  template <typename Range, typename = decltype(std::declval<const Range&>().begin())>
  static size_t of(const Range& range, ...) {
    size_t sum = 0;
    for (const auto& item : range) {
      sum = mixed(sum, item);
    }
    return sum;
  }
};
