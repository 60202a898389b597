// Throws if a C shim failed, with ATen's own message where torch can give it.
inline void check_shim(AOTITorchError status, const char* what) {
  if (status != TORCH_SUCCESS) {
    const std::string message = stable_compat::last_error();
    stable_compat::raise<std::runtime_error>(
        message.empty() ? std::string(what) + " API call failed" : message);
  }
}
