inline std::string show_format(torch::headeronly::MemoryFormat format) {
  using torch::headeronly::MemoryFormat;
  return format == MemoryFormat::Contiguous  ? "Contiguous"
      : format == MemoryFormat::Preserve     ? "Preserve"
      : format == MemoryFormat::ChannelsLast ? "ChannelsLast"
                                             : "ChannelsLast3d";
}
