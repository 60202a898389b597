template <
    typename T,
    size_t N,
    template <typename> class Traits = torch::headeronly::DefaultPtrTraits>
using PackedAccessor64 = torch::headeronly::
    HeaderOnlyGenericPackedTensorAccessor<T, N, Traits, int64_t>;
