inline void check_same_size(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  if (a->defined() || b->defined()) {
    stable_compat::check_defined(from, {a, b});
    stable_compat::check_all_same_size(from, {a, b});
  }
}
