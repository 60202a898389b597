// The integers from `first` up to `last`.
template <typename T>
struct IntegerRange {
  struct Position {
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = const T*;
    using reference = T;

    T operator*() const { return value; }
    Position& operator++() { return ++value, *this; }
    bool operator!=(Position end) const { return value < end.value; }
    bool operator==(Position end) const { return !(*this != end); }
    T value;
  };
  T first, last;
  Position begin() const { return {first}; }
  Position end() const { return {last}; }
};

template <typename First, typename T>
IntegerRange<T> irange(First first, T last) {
  return {static_cast<T>(first), last};
}

template <typename T>
IntegerRange<T> irange(T last) {
  return {T(), last};
}
