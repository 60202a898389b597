// Calls check(first, other) for each defined tensor after the first such one.
template <typename Check>
void for_each_pair(
    std::initializer_list<stable_compat::TensorArg> args,
    Check check) {
  const stable_compat::TensorArg* first = nullptr;
  for (const auto& arg : args) {
    if (!arg->defined()) {
      continue;
    }
    if (first) {
      check(*first, arg);
    } else {
      first = &arg;
    }
  }
}
