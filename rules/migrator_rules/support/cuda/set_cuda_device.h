#if defined(USE_CUDA) && __has_include(<cuda_runtime.h>)
// Makes a device current for good. torch may hold on to another one, which it
// has not yet told CUDA about; only a guard clears that, so this one never ends.
inline cudaError_t set_cuda_device(int32_t index) {
  STD_TORCH_CHECK(index >= 0, "device id must be non-negative, got ", index);
  const cudaError_t status = cudaSetDevice(index);
  if (status == cudaSuccess &&
      torch::stable::accelerator::getCurrentDeviceIndex() != index) {
    new torch::stable::accelerator::DeviceGuard(index);
  }
  return status;
}
#endif
