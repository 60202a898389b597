#if defined(USE_CUDA) && __has_include(<cublas_v2.h>)
// torch's handle for the current device, set to the current stream.
inline cublasHandle_t current_blas_handle() {
  void* handle = nullptr;
  TORCH_ERROR_CODE_CHECK(torch_get_current_cuda_blas_handle(&handle));
  return static_cast<cublasHandle_t>(handle);
}
#endif
