template <
    typename T,
    size_t N,
    template <typename> class Traits = torch::headeronly::DefaultPtrTraits,
    typename Index = int64_t>
torch::headeronly::HeaderOnlyGenericPackedTensorAccessor<T, N, Traits, Index>
packed_accessor(const torch::stable::Tensor& tensor) {
  T* data = stable_compat::accessor_data<T, N>(tensor);
  return {data, tensor.sizes().data(), tensor.strides().data()};
}
