template <typename T, typename Index>
stable_compat::TensorInfo<T, Index> tensor_info(const torch::stable::Tensor& tensor) {
  T* data = nullptr;
  if constexpr (std::is_const_v<T>) {
    data = tensor.const_data_ptr<std::remove_const_t<T>>();
  } else {
    data = tensor.mutable_data_ptr<T>();
  }
  return {data, static_cast<int>(tensor.dim()), tensor.sizes().data(), tensor.strides().data()};
}
