// A copy of a number or of a list of numbers, as `torch::tensor` makes it.
template <typename T, std::enable_if_t<std::is_constructible_v<Scalar, T>, int> = 0>
torch::stable::Tensor tensor_from(
    T value,
    const stable_compat::TensorOptions& options = {}) {
  const auto inferred = stable_compat::literal_options<T>(options);
  return stable_compat::fill_number(stable_compat::empty_with({}, inferred), value);
}

template <typename List, typename T = typename List::value_type>
torch::stable::Tensor tensor_from(
    const List& values,
    const stable_compat::TensorOptions& options = {}) {
  const auto count = static_cast<int64_t>(values.size());
  // Made without the dispatcher, so that it has memory among fake tensors too.
  const int64_t stride = 1;
  const auto dtype = torch::stable::detail::to<int32_t>(torch::stable::detail::from(
      torch::headeronly::CppTypeToScalarType<T>::value));
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      aoti_torch_empty_strided(
          1, &count, &stride, dtype, aoti_torch_device_type_cpu(), 0, &made),
      "empty_strided");
  const torch::stable::Tensor host(made);
  std::copy(values.begin(), values.end(), static_cast<T*>(host.data_ptr()));
  auto result = stable_compat::empty_with(
      {count}, stable_compat::literal_options<T>(options));
  return torch::stable::copy_(
      result, stable_compat::tensor_op("aten::lift_fresh", "", host));
}

template <typename T>
torch::stable::Tensor tensor_from(
    std::initializer_list<T> values,
    const stable_compat::TensorOptions& options = {}) {
  if (options.dtype_opt()) { // throws if a value does not fit, as ATen does for braces
    const auto probe = torch::stable::empty({}, options.dtype());
    for (const T& value : values) {
      stable_compat::fill_number(probe, value);
    }
  }
  return tensor_from<std::initializer_list<T>>(values, options);
}

template <typename T, size_t Rows, size_t Columns>
torch::stable::Tensor tensor_from(
    const T (&rows)[Rows][Columns],
    const stable_compat::TensorOptions& options = {}) {
  std::vector<T> values;
  for (const auto& row : rows) {
    values.insert(values.end(), row, row + Columns);
  }
  // Unlike `view`, this gives a tensor that autograd does not take for a view.
  const std::vector<int64_t> sizes{Rows, Columns};
  return stable_compat::tensor_op(
      "aten::_unsafe_view", "", tensor_from(values, options), sizes);
}
