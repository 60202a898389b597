// Makes the device current until the end of the scope, if it is an accelerator.
class DeviceGuard {
 public:
  explicit DeviceGuard(std::optional<torch::stable::Device> device = {}) {
    if (device) {
      reset_device(*device);
    }
  }

  void reset_device(torch::stable::Device device) {
    if (!device.has_index() || device.is_cpu() ||
        device.type() == torch::headeronly::DeviceType::MPS) {
      return;
    }
    if (guard_) {
      guard_->set_index(device.index());
    } else {
      guard_.emplace(device.index());
    }
  }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
};
