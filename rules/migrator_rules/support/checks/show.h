// The text that ATen printed for a value whose stable type has no `<<`.
template <typename T>
std::string show(torch::headeronly::HeaderOnlyArrayRef<T> values) {
  std::ostringstream text;
  for (size_t i = 0; i < values.size(); ++i) {
    text << (i ? ", " : "") << values[i];
  }
  return "[" + text.str() + "]";
}

inline std::string show(torch::headeronly::DeviceType type) {
  // In the order of the enumerators, whose numbers torch keeps for its saved files.
  static const char* const names[] = {
      "cpu", "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip", "fpga", "maia", "xla", "vulkan",
      "metal", "xpu", "mps", "meta", "hpu", "ve", "lazy", "ipu", "mtia", "privateuseone"};
  return names[std::min(static_cast<size_t>(type), std::size(names) - 1)];
}

inline std::string show(torch::stable::Device device) {
  const std::string type = show(device.type());
  return device.has_index() ? type + ":" + std::to_string(device.index())
                            : type;
}

inline std::string show(torch::headeronly::Layout layout) {
  using torch::headeronly::Layout;
  return layout == Layout::Strided  ? "Strided"
      : layout == Layout::Sparse    ? "Sparse"
      : layout == Layout::SparseCsr ? "SparseCsr"
      : layout == Layout::SparseCsc ? "SparseCsc"
      : layout == Layout::SparseBsr ? "SparseBsr"
      : layout == Layout::SparseBsc ? "SparseBsc"
      : layout == Layout::Mkldnn    ? "Mkldnn"
                                    : "Jagged";
}

inline std::string show(torch::headeronly::MemoryFormat format) {
  using torch::headeronly::MemoryFormat;
  return format == MemoryFormat::Contiguous  ? "Contiguous"
      : format == MemoryFormat::Preserve     ? "Preserve"
      : format == MemoryFormat::ChannelsLast ? "ChannelsLast"
                                             : "ChannelsLast3d";
}
