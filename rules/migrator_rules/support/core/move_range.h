// `std::move(first, last, out)`, which leaves each tensor undefined.
template <typename Input, typename Output>
Output move_range(Input first, Input last, Output out) {
  return std::transform(first, last, out, [](auto& item) { return stable_compat::move_out(item); });
}
