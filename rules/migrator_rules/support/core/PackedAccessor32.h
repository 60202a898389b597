template <
    typename T,
    size_t N,
    template <typename> class Traits = torch::headeronly::DefaultPtrTraits>
using PackedAccessor32 = torch::headeronly::
    HeaderOnlyGenericPackedTensorAccessor<T, N, Traits, int32_t>;
