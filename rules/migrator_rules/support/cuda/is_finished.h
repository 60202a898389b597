// Reads the answer of cudaStreamQuery or cudaEventQuery.
inline bool is_finished(cudaError_t status) {
  if (status == cudaErrorNotReady) {
    static_cast<void>(cudaGetLastError()); // so that the next check does not find it
    return false;
  }
  STD_CUDA_CHECK(status);
  return true;
}
