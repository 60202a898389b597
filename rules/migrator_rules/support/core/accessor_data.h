// The elements for an accessor of that type and rank.
template <typename T, size_t N>
T* accessor_data(const torch::stable::Tensor& tensor) {
  STD_TORCH_CHECK(
      tensor.dim() == N,
      "TensorAccessor expected ",
      N,
      " dims but tensor has ",
      tensor.dim());
  constexpr auto dtype =
      torch::headeronly::CppTypeToScalarType<std::remove_const_t<T>>::value;
  STD_TORCH_CHECK(
      tensor.scalar_type() == dtype,
      "expected scalar type ", dtype, " but found ", tensor.scalar_type());
  if constexpr (std::is_const_v<T>) {
    return static_cast<T*>(tensor.const_data_ptr());
  } else {
    return static_cast<T*>(tensor.mutable_data_ptr());
  }
}
