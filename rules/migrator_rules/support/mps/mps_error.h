// The message of a failed compile, or else of the shim's last failure.
inline const char* mps_error(const char* error) {
  return error ? error : torch_exception_get_what_without_backtrace();
}
