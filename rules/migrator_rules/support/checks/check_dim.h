inline void check_dim(
    const char* from,
    const stable_compat::TensorArg& arg,
    int64_t dim) {
  STD_TORCH_CHECK(
      arg->dim() == dim,
      "Expected ", dim, "-dimensional tensor, but got ", arg->dim(),
      "-dimensional tensor for ", arg,
      " (while checking arguments for ", from, ")");
}
