#if defined(USE_CUDA) && __has_include(<cuda_runtime.h>)
// Asks the driver once per device, since that is slow. -1 is the current device.
inline cudaDeviceProp* device_properties(int32_t index = -1) {
  static std::mutex mutex;
  static std::map<int32_t, cudaDeviceProp> known;
  if (index < 0) {
    index = torch::stable::accelerator::getCurrentDeviceIndex();
  }
  const std::lock_guard<std::mutex> lock(mutex);
  if (!known.count(index)) {
    cudaDeviceProp properties;
    STD_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
    known.emplace(index, properties);
  }
  return &known[index];
}
#endif
