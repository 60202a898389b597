inline void check_same_type(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  STD_TORCH_CHECK(
      stable_compat::same_type(*a, *b),
      "Expected tensor for ", a, " to have the same type as tensor for ", b,
      "; but type ", stable_compat::tensor_type_name(*a),
      " does not equal ", stable_compat::tensor_type_name(*b),
      " (while checking arguments for ", from, ")");
}

inline void check_same_type(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  stable_compat::for_each_pair(
      args, [=](auto& a, auto& b) { check_same_type(from, a, b); });
}
