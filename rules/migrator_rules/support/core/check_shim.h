// Throws if a C shim failed, with ATen's own message where torch can give it.
inline void check_shim(AOTITorchError status, const char* what) {
  if (status == TORCH_SUCCESS) {
    return;
  }
#if defined(TORCH_DYNAMIC_VERSION_CALL) || TORCH_FEATURE_VERSION >= 0x020d000000000000
  torch::stable::detail::throw_exception(what, __FILE__, __LINE__);
#else
  torch::headeronly::detail::throw_exception(what, __FILE__, __LINE__);
#endif
}
