inline void check_contiguous(
    const char* from,
    const stable_compat::TensorArg& arg) {
  STD_TORCH_CHECK(
      arg->is_contiguous(),
      "Expected contiguous tensor, but got non-contiguous tensor for ", arg,
      " (while checking arguments for ", from, ")");
}

inline void check_contiguous(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  for (const auto& arg : args) {
    if (arg->defined()) {
      check_contiguous(from, arg);
    }
  }
}
