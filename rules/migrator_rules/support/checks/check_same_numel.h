inline void check_same_numel(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  STD_TORCH_CHECK(
      a->numel() == b->numel(),
      "Expected tensor for ", a,
      " to have same number of elements as tensor for ", b,
      "; but ", a->numel(), " does not equal ", b->numel(),
      " (while checking arguments for ", from, ")");
}

inline void check_same_numel(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  stable_compat::for_each_pair(
      args, [=](auto& a, auto& b) { check_same_numel(from, a, b); });
}
