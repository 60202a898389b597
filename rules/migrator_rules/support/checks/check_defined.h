inline void check_defined(const char* from, const stable_compat::TensorArg& arg) {
  STD_TORCH_CHECK(
      arg->defined(),
      "Expected tensor for ", arg, " to be non-null, but it was undefined ",
      " (while checking arguments for ", from, ")");
}

inline void check_defined(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  for (const auto& arg : args) {
    check_defined(from, arg);
  }
}
