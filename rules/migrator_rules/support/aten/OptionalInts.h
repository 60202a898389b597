// An optional list of integers that owns its elements. A plain
// std::optional of an array view dangles when it is made from one number.
class OptionalInts {
 public:
  OptionalInts() = default;
  OptionalInts(std::nullopt_t) {}
  OptionalInts(int64_t value) : values_({value}), present_(true) {}
  OptionalInts(std::initializer_list<int64_t> values)
      : values_(values), present_(true) {}
  template <
      typename List,
      typename = decltype(std::declval<const List&>().begin())>
  OptionalInts(const List& values)
      : values_(values.begin(), values.end()), present_(true) {}
  template <typename List>
  OptionalInts(const std::optional<List>& values)
      : OptionalInts(values ? OptionalInts(*values) : OptionalInts()) {}

  std::optional<torch::headeronly::IntHeaderOnlyArrayRef> view() const {
    if (!present_) {
      return std::nullopt;
    }
    return torch::headeronly::IntHeaderOnlyArrayRef(values_);
  }

 private:
  std::vector<int64_t> values_;
  bool present_ = false;
};
