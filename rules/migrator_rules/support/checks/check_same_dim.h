inline void check_same_dim(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  STD_TORCH_CHECK(
      a->dim() == b->dim(),
      "Expected tensor for ", a, " to have the same dimension as tensor for ", b,
      "; but ", a->dim(), " does not equal ", b->dim(),
      " (while checking arguments for ", from, ")");
}
