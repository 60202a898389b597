// A device, or a type of device, as ATen printed it, such as "cuda:0".
inline std::string show_device(torch::stable::Device device) {
  // In the order of the enumerators, which torch keeps for its saved files.
  static const char* const names[] = {
      "cpu", "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip", "fpga", "maia", "xla", "vulkan",
      "metal", "xpu", "mps", "meta", "hpu", "ve", "lazy", "ipu", "mtia", "privateuseone"};
  const std::string type = names[std::min(static_cast<size_t>(device.type()), std::size(names) - 1)];
  return device.has_index() ? type + ":" + std::to_string(device.index()) : type;
}
