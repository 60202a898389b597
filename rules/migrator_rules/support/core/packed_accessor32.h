template <
    typename T,
    size_t N,
    template <typename> class Traits = torch::headeronly::DefaultPtrTraits>
stable_compat::PackedAccessor32<T, N, Traits> packed_accessor32(
    const torch::stable::Tensor& tensor) {
  STD_TORCH_CHECK(
      tensor.numel() <= std::numeric_limits<int32_t>::max(),
      "numel needs to be smaller than int32_t max; otherwise, please use "
      "packed_accessor64");
  return stable_compat::packed_accessor<T, N, Traits, int32_t>(tensor);
}
