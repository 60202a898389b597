// Runs `encode` on the queue of the current MPS stream, as encoding must be.
// It may not call an op on MPS tensors, which would wait for that same queue.
template <typename Encode>
void mps_encode(AOTIMetalKernelFunctionHandle kernel, const Encode& encode) {
  STD_TORCH_CHECK(kernel, "The Metal kernel to encode is null");
  // The task keeps an exception, which the shim would reduce to an error code.
  std::packaged_task<void()> task([&] { encode(); });
  const auto run = [](AOTIMetalKernelFunctionHandle, void* data) {
    (*static_cast<std::packaged_task<void()>*>(data))();
  };
  STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_run_command_block(kernel, run, &task));
  task.get_future().get();
}
