template <
    typename T,
    size_t N,
    template <typename> class Traits = torch::headeronly::DefaultPtrTraits>
stable_compat::PackedAccessor64<T, N, Traits> packed_accessor64(
    const torch::stable::Tensor& tensor) {
  return stable_compat::packed_accessor<T, N, Traits, int64_t>(tensor);
}
