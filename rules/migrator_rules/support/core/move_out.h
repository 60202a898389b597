// Moves the value out, and leaves each tensor in it undefined.
template <typename T, typename Members = std::nullptr_t>
T move_out(T& value, Members members = nullptr) {
  return stable_compat::Moving<T, Members>(value, members).get();
}
