// The rank must be `first` or more, and less than `end`.
inline void check_dim_range(
    const char* from,
    const stable_compat::TensorArg& arg,
    int64_t first,
    int64_t end) {
  STD_TORCH_CHECK(
      first <= arg->dim() && arg->dim() < end,
      "Expected ", first, " to ", end - 1, " dimensions, but got ", arg->dim(),
      "-dimensional tensor for ", arg,
      " (while checking arguments for ", from, ")");
}
