// Runs `encode` on the queue of the current MPS stream, as encoding must be.
// It may not call an op on MPS tensors, which would wait for that same queue.
template <typename Encode>
void mps_encode(AOTIMetalKernelFunctionHandle kernel, const Encode& encode) {
  STD_TORCH_CHECK(kernel, "The Metal kernel to encode is null");
  struct Call {
    const Encode& encode;
    std::exception_ptr thrown;
  } call{encode, nullptr};
  const auto run = [](AOTIMetalKernelFunctionHandle, void* data) {
    try {
      static_cast<Call*>(data)->encode();
    } catch (...) { // the shim would reduce it to an error code
      static_cast<Call*>(data)->thrown = std::current_exception();
    }
  };
  STABLE_TORCH_ERROR_CODE_CHECK(
      aoti_torch_mps_run_command_block(kernel, run, &call));
  if (call.thrown) {
    std::rethrow_exception(call.thrown);
  }
}
