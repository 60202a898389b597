// Makes the device current until the end of the scope, if it is an accelerator.
class DeviceGuard {
 public:
  explicit DeviceGuard(std::optional<torch::stable::Device> device = {}) {
    if (device && device->has_index() && !device->is_cpu() &&
        device->type() != torch::headeronly::DeviceType::MPS) {
      guard_.emplace(device->index());
    }
  }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
};
