template <typename... Parts>
size_t hash_of(const Parts&... parts) {
  return stable_compat::Hash<std::tuple<Parts...>>()({parts...});
}
