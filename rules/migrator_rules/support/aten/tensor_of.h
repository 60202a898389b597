// A 1-dim copy of `values`, with their own dtype unless options are given.
template <typename T>
torch::stable::Tensor tensor_of(
    torch::headeronly::HeaderOnlyArrayRef<T> values,
    const stable_compat::TensorOptions& options =
        torch::headeronly::CppTypeToScalarType<T>::value) {
  return stable_compat::tensor_from(values, options.dtype(options.dtype()));
}
