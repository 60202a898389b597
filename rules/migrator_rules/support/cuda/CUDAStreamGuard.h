// Makes a stream and its device current until the end of the scope. Given no
// stream, it does nothing.
class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(std::optional<stable_compat::CUDAStream> stream = {}) {
    if (stream) {
      reset_stream(*stream);
    }
  }
  CUDAStreamGuard(const CUDAStreamGuard&) = delete;
  ~CUDAStreamGuard() { reset(); }

  void reset_stream(stable_compat::CUDAStream stream) {
    reset();
    stable_compat::check_shim(
        aoti_torch_create_cuda_stream_guard(stream.stream(), stream.device_index(), &guard_),
        "stream guard");
  }
  void reset() {
    if (guard_) {
      aoti_torch_delete_cuda_stream_guard(std::exchange(guard_, nullptr));
    }
  }

 private:
  CUDAStreamGuardHandle guard_ = nullptr;
};
