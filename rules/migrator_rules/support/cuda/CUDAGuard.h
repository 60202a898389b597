// Makes a CUDA device current until the end of the scope, and refuses any other.
class CUDAGuard {
 public:
  explicit CUDAGuard(std::optional<torch::stable::Device> device = {}) {
    if (device) {
      set_device(*device);
    }
  }
  explicit CUDAGuard(torch::stable::DeviceIndex index) { set_index(index); }

  void set_device(torch::stable::Device device) {
    STD_TORCH_CHECK(
        device.is_cuda(),
        "CUDAGuardImpl initialized with non-CUDA DeviceType: ",
        stable_compat::show_device(device.type()));
    set_index(device.index());
  }

  void reset_device(torch::stable::Device device) { set_device(device); }
  void reset() { guard_.reset(); }

  void set_index(torch::stable::DeviceIndex index) {
    if (guard_) {
      guard_->set_index(index);
    } else {
      guard_.emplace(index);
    }
  }

 private:
  std::optional<torch::stable::accelerator::DeviceGuard> guard_;
};
