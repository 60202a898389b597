inline void check_numel(const char* from, const stable_compat::TensorArg& arg, int64_t numel) {
  STD_TORCH_CHECK(
      arg->numel() == numel,
      "Expected tensor for ", arg, " to have ", numel,
      " elements; but it actually has ", arg->numel(), " elements",
      " (while checking arguments for ", from, ")");
}
