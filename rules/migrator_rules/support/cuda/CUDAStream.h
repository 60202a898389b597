// A stream and its device, with the interface of c10::cuda::CUDAStream. It
// converts to the runtime's handle, and owns nothing.
class CUDAStream {
  using DeviceIndex = torch::stable::DeviceIndex;

 public:
  // In each of these, device -1 is the current one.
  static CUDAStream external(cudaStream_t stream, DeviceIndex device = -1) {
    return {stream, device < 0 ? torch::stable::accelerator::getCurrentDeviceIndex() : device};
  }
  static CUDAStream default_on(DeviceIndex device = -1) { return external(nullptr, device); }
  static CUDAStream current(DeviceIndex device = -1) {
    void* stream = nullptr;
    stable_compat::check_shim(aoti_torch_get_current_cuda_stream(device, &stream), "current stream");
    return external(static_cast<cudaStream_t>(stream), device);
  }
  static CUDAStream from_pool(bool is_high_priority = false, DeviceIndex device = -1) {
    void* stream = nullptr;
    stable_compat::check_shim(
        torch_get_cuda_stream_from_pool(is_high_priority, device, &stream), "stream from pool");
    return external(static_cast<cudaStream_t>(stream), device);
  }
  static void make_current(CUDAStream stream) {
    stable_compat::check_shim(
        torch_set_current_cuda_stream(stream.stream_, stream.device_), "set current stream");
  }

  operator cudaStream_t() const { return stream_; }
  cudaStream_t stream() const { return stream_; }
  DeviceIndex device_index() const { return device_; }
  torch::headeronly::DeviceType device_type() const { return torch::headeronly::DeviceType::CUDA; }
  torch::stable::Device device() const { return {device_type(), device_}; }
  bool operator==(const CUDAStream& other) const {
    return stream_ == other.stream_ && device_ == other.device_;
  }
  bool operator!=(const CUDAStream& other) const { return !(*this == other); }

  void synchronize() const {
    const torch::stable::accelerator::DeviceGuard on_device(device_);
    STD_CUDA_CHECK(cudaStreamSynchronize(stream_));
  }
  bool query() const {
    const torch::stable::accelerator::DeviceGuard on_device(device_);
    return stable_compat::is_finished(cudaStreamQuery(stream_));
  }
  int priority() const {
    const torch::stable::accelerator::DeviceGuard on_device(device_);
    int priority = 0;
    STD_CUDA_CHECK(cudaStreamGetPriority(stream_, &priority));
    return priority;
  }

 private:
  CUDAStream(cudaStream_t stream, DeviceIndex device) : stream_(stream), device_(device) {}

  cudaStream_t stream_;
  DeviceIndex device_;
};
