// Throws if the op `name` failed. The C shims drop an error's type, so a bad
// dim or index is told by its message, and reaches Python as IndexError again.
inline void check_op(AOTITorchError status, const char* name) {
  try {
    stable_compat::check_shim(status, name);
  } catch (const std::runtime_error& error) {
    if (stable_compat::is_index_error(name, error.what())) {
      stable_compat::raise<std::out_of_range>(error.what());
    }
    throw;
  }
}
