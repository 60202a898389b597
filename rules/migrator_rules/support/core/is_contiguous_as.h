// Whether the elements lie without gaps in the order that the format gives.
inline bool is_contiguous_as(
    const torch::stable::Tensor& tensor,
    torch::headeronly::MemoryFormat format) {
  using torch::headeronly::MemoryFormat;
  if (format != MemoryFormat::ChannelsLast &&
      format != MemoryFormat::ChannelsLast3d) {
    return tensor.is_contiguous();
  }
  const auto sizes = tensor.sizes();
  const size_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  if (sizes.size() != rank) {
    return false;
  }
  const auto strides = tensor.strides();
  int64_t elements = 1;
  for (size_t step = 0; step < rank; ++step) {
    // Channels, then the spatial dimensions from the last, then the batch.
    const size_t dim = step == 0 ? 1 : step == rank - 1 ? 0 : rank - step;
    if (sizes[dim] != 1 && strides[dim] != elements) {
      return false;
    }
    elements *= sizes[dim];
  }
  return true;
}
