// `Moving(x).get()` is `std::move(x)`. A stable tensor that is moved from has no
// handle, and any use of it crashes; at the end of the statement this makes it an
// undefined tensor, as ATen's was. `members` ties the tensors of a struct.
template <typename T, typename Members = std::nullptr_t>
class Moving {
 public:
  explicit Moving(T& value, Members members = nullptr) : value_(value), members_(members) {}
  Moving(const Moving&) = delete;
  ~Moving() {
    if constexpr (std::is_null_pointer_v<Members>) {
      refill(value_);
    } else {
      auto tensors = members_(value_);
      refill(tensors);
    }
  }
  T&& get() const { return std::move(value_); }

 private:
  static void refill(torch::stable::Tensor& tensor) {
    if (!tensor.get()) {
      tensor = torch::stable::Tensor();
    }
  }
  template <typename Other>
  static void refill(Other&) {}
  template <typename Item>
  static void refill(std::optional<Item>& item) {
    if (item) {
      refill(*item);
    }
  }
  template <typename First, typename Second>
  static void refill(std::pair<First, Second>& items) {
    refill(items.first);
    refill(items.second);
  }
  template <typename... Items>
  static void refill(std::tuple<Items...>& items) {
    std::apply([](auto&... item) { (refill(item), ...); }, items);
  }
  template <typename Item, size_t N>
  static void refill(std::array<Item, N>& items) {
    for (auto& item : items) {
      refill(item);
    }
  }
  template <typename Item>
  static void refill(std::vector<Item>& items) {
    for (auto&& item : items) {
      refill(item);
    }
  }
  template <typename Item, size_t N>
  static void refill(Item (&items)[N]) {
    for (auto& item : items) {
      refill(item);
    }
  }

  T& value_;
  Members members_;
};
