// The integers from `first` up to `last`, for a range-based for loop.
template <typename T>
struct IntegerRange {
  struct Position {
    T value;
    T operator*() const { return value; }
    void operator++() { ++value; }
    bool operator!=(Position end) const { return value < end.value; }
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
