HIDDEN_NAMESPACE_BEGIN(stable_op_module)

// A tuple, a pair or an array whose items cross alike crosses as a list.
template <typename Tuple>
struct CrossingAsList {
  template <size_t Index>
  using Item = Crossing<std::decay_t<std::tuple_element_t<Index, Tuple>>>;
  using In = std::vector<typename Item<0>::In>;
  using Out = typename Crossing<std::vector<std::decay_t<std::tuple_element_t<0, Tuple>>>>::Out;
  using Indices = std::make_index_sequence<std::tuple_size_v<Tuple>>;

  static Tuple take(const In& values) {
    check_argument(values.size() == Indices::size(), "a sequence has the wrong length");
    return take(values, Indices());
  }
  static Out give(const Tuple& values) {
    return give(values, Indices());
  }

 private:
  template <size_t... Index>
  static Tuple take(const In& values, std::index_sequence<Index...>) {
    return Tuple{Item<Index>::take(values[Index])...};
  }
  template <size_t... Index>
  static Out give(const Tuple& values, std::index_sequence<Index...>) {
    return Out{Item<Index>::give(std::get<Index>(values))...};
  }
};

template <typename... T>
struct Crossing<std::tuple<T...>> : CrossingAsList<std::tuple<T...>> {};
template <typename A, typename B>
struct Crossing<std::pair<A, B>> : CrossingAsList<std::pair<A, B>> {};
template <typename T, size_t N>
struct Crossing<std::array<T, N>> : CrossingAsList<std::array<T, N>> {};

HIDDEN_NAMESPACE_END(stable_op_module)
