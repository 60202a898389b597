// outside
// The runtime's own stream type, for files that are built without its headers.
#if defined(USE_ROCM)
using StableCompatStream = struct ihipStream_t*;
#else
using StableCompatStream = struct CUstream_st*;
#endif

#ifdef USE_CUDA
HIDDEN_NAMESPACE_BEGIN(stable_compat)
// The stream that torch is using on that device; -1 is the current device.
inline StableCompatStream current_cuda_stream(int32_t device_index = -1) {
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(
      aoti_torch_get_current_cuda_stream(device_index, &stream));
  return static_cast<StableCompatStream>(stream);
}
HIDDEN_NAMESPACE_END(stable_compat)
#endif
