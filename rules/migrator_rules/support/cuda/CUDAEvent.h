// An event, which is made on the device of the first stream that records it.
// Until then it counts as finished. The interface is that of at::cuda::CUDAEvent.
class CUDAEvent {
  using Guard = torch::stable::accelerator::DeviceGuard;
  using Stream = stable_compat::CUDAStream;

 public:
  CUDAEvent(unsigned flags = cudaEventDisableTiming) : flags_(flags) {}

  operator cudaEvent_t() const { return event(); }
  cudaEvent_t event() const { return event_.get(); }
  bool isCreated() const { return event_ != nullptr; }
  torch::stable::DeviceIndex device_index() const { return device_; }

  void record(const Stream& stream = Stream::current()) {
    const Guard on_device(stream.device_index());
    if (!event_) {
      cudaEvent_t made = nullptr;
      STD_CUDA_CHECK(cudaEventCreateWithFlags(&made, flags_));
      event_.reset(made);
      device_ = stream.device_index();
    }
    STD_TORCH_CHECK(
        device_ == stream.device_index(),
        "Event device ", device_, " does not match recording stream's device ",
        stream.device_index(), ".");
    STD_CUDA_CHECK(cudaEventRecord(event(), stream));
  }
  void recordOnce(const Stream& stream) {
    if (!event_) {
      record(stream);
    }
  }
  // Work that is put on the stream from now on waits for the event.
  void block(const Stream& stream) const {
    if (event_) {
      const Guard on_device(stream.device_index());
      STD_CUDA_CHECK(cudaStreamWaitEvent(stream, event(), 0));
    }
  }
  bool query() const { return !event_ || stable_compat::is_finished(cudaEventQuery(event())); }
  void synchronize() const {
    if (event_) {
      STD_CUDA_CHECK(cudaEventSynchronize(event()));
    }
  }
  float elapsed_time(const CUDAEvent& end) const {
    if ((flags_ | end.flags_) & cudaEventDisableTiming) {
      stable_compat::raise<std::invalid_argument>(
          "Both events must be created with argument 'enable_timing=True'.");
    }
    if (!event_ || !end.event_) {
      stable_compat::raise<std::invalid_argument>(
          "Both events must be recorded before calculating elapsed time.");
    }
    const Guard on_device(device_);
    float milliseconds = 0;
    STD_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, event(), end.event()));
    return milliseconds;
  }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
  };

  unsigned flags_;
  torch::stable::DeviceIndex device_ = -1;
  std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy> event_;
};
