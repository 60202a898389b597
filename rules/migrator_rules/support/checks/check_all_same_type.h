inline void check_all_same_type(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto alike = [](auto& a, auto& b) { return stable_compat::same_type(*a, *b); };
  stable_compat::check_alike(from, args, "the same type", "type ", alike, stable_compat::tensor_type_name);
}
