// Torch starts a type of device, and its allocator, when it first makes a tensor there.
inline void start_device(torch::headeronly::DeviceType type) {
  torch::stable::empty({0}, std::nullopt, std::nullopt, torch::stable::Device(type));
}
