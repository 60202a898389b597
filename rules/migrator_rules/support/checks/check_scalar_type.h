inline void check_scalar_type(
    const char* from,
    const stable_compat::TensorArg& arg,
    torch::headeronly::ScalarType dtype) {
  STD_TORCH_CHECK(
      stable_compat::dtype_of(*arg) == dtype,
      "Expected tensor for ", arg, " to have scalar type ", dtype,
      "; but got ", stable_compat::tensor_type_name(*arg), " instead",
      " (while checking arguments for ", from, ")");
}
