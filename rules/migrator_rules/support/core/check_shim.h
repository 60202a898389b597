// Throws if a C shim failed, with ATen's own message where torch can give it.
inline void check_shim(AOTITorchError status, const char* what) {
  if (status == TORCH_SUCCESS) {
    return;
  }
  const char* message = nullptr;
#if TORCH_FEATURE_VERSION >= 0x020d000000000000
  message = torch_exception_get_what_without_backtrace();
#elif defined(TORCH_DYNAMIC_VERSION_CALL_2_13_0)
  message = TORCH_DYNAMIC_VERSION_CALL_2_13_0(
      torch_exception_get_what_without_backtrace,
      torch::stable::detail::torch_shim_bc_const_char_ptr);
#endif
  if (message) {
    stable_compat::raise<std::runtime_error>(message);
  }
  stable_compat::raise<std::runtime_error>(what, " API call failed");
}
