// The elements for an accessor of that type and rank.
template <typename T, size_t N>
T* accessor_data(const torch::stable::Tensor& tensor) {
  STD_TORCH_CHECK(
      tensor.dim() == N,
      "TensorAccessor expected ",
      N,
      " dims but tensor has ",
      tensor.dim());
  if constexpr (std::is_const_v<T>) {
    return tensor.const_data_ptr<std::remove_const_t<T>>();
  } else {
    return tensor.mutable_data_ptr<T>();
  }
}
