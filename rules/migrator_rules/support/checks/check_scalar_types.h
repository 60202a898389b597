inline void check_scalar_types(
    const char* from,
    const stable_compat::TensorArg& arg,
    torch::headeronly::HeaderOnlyArrayRef<torch::headeronly::ScalarType> dtypes) {
  const std::string listed = stable_compat::show(dtypes);
  STD_TORCH_CHECK(
      std::count(dtypes.begin(), dtypes.end(), stable_compat::dtype_of(*arg)) > 0,
      "Expected tensor for ", arg, " to have one of the following scalar types: ",
      listed.substr(1, listed.size() - 2),
      "; but got ", stable_compat::tensor_type_name(*arg), " instead",
      " (while checking arguments for ", from, ")");
}
