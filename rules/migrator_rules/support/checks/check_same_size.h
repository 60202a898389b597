inline void check_same_size(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  STD_TORCH_CHECK(
      a->sizes().equals(b->sizes()),
      "Expected tensor for ", a, " to have same size as tensor for ", b,
      "; but ", stable_compat::show(a->sizes()),
      " does not equal ", stable_compat::show(b->sizes()),
      " (while checking arguments for ", from, ")");
}

inline void check_same_size(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  stable_compat::for_each_pair(
      args, [=](auto& a, auto& b) { check_same_size(from, a, b); });
}
