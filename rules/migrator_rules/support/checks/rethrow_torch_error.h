// Lets torch's errors pass a handler that is meant for the standard library's.
inline void rethrow_torch_error() {
  if (stable_compat::caught_torch_error()) {
    throw;
  }
}
