inline void check_all_same_type(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto alike = [](auto& a, auto& b) {
    return a->scalar_type() == b->scalar_type() && a->layout() == b->layout() &&
        a->device().type() == b->device().type();
  };
  const auto name = [](auto& x) { return stable_compat::type_name(x, true); };
  stable_compat::check_alike(from, args, "the same type", "type ", alike, name);
}
