inline void check_size(
    const char* from,
    const stable_compat::TensorArg& arg,
    torch::headeronly::IntHeaderOnlyArrayRef sizes) {
  stable_compat::check_dim(from, arg, static_cast<int64_t>(sizes.size()));
  STD_TORCH_CHECK(
      arg->sizes().equals(sizes),
      "Expected tensor of size ", stable_compat::show(sizes),
      ", but got tensor of size ", stable_compat::show(arg->sizes()), " for ", arg,
      " (while checking arguments for ", from, ")");
}

inline void check_size(
    const char* from,
    const stable_compat::TensorArg& arg,
    int64_t dim,
    int64_t size) {
  const int64_t found = stable_compat::size_at(*arg, stable_compat::dim_index(dim, arg->dim()));
  STD_TORCH_CHECK(
      found == size,
      "Expected tensor to have size ", size, " at dimension ", dim,
      ", but got size ", found, " for ", arg,
      " (while checking arguments for ", from, ")");
}
