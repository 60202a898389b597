// Channels-last if the strides nest that way, with or without gaps. Where the
// batch is all that takes room, they show no order.
inline torch::headeronly::MemoryFormat likely_memory_format(
    const torch::stable::Tensor& tensor) {
  using torch::headeronly::MemoryFormat;
  const int64_t rank = tensor.dim();
  if ((rank != 4 && rank != 5) || tensor.numel() == 0 ||
      stable_compat::options_of(tensor).layout() !=
          torch::headeronly::Layout::Strided) {
    return MemoryFormat::Contiguous;
  }
  const auto span = [&](int64_t dim) {
    return tensor.size(dim) * tensor.stride(dim);
  };
  bool nests = tensor.stride(1) > 0 && span(1) <= tensor.stride(rank - 1) &&
      span(2) <= tensor.stride(0);
  for (int64_t dim = 3; dim < rank; ++dim) {
    nests = nests && span(dim) <= tensor.stride(dim - 1);
  }
  if (!nests || span(2) == tensor.stride(1)) {
    return MemoryFormat::Contiguous;
  }
  return rank == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}
