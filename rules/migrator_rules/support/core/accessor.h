template <typename T, size_t N>
torch::headeronly::HeaderOnlyTensorAccessor<T, N> accessor(
    const torch::stable::Tensor& tensor) {
  T* data = stable_compat::accessor_data<T, N>(tensor);
  return {data, tensor.sizes().data(), tensor.strides().data()};
}
