// The message of the C shim that failed last. Empty before torch 2.13.
inline std::string last_error() {
  const char* message = nullptr;
#if TORCH_FEATURE_VERSION >= 0x020d000000000000
  message = torch_exception_get_what_without_backtrace();
#elif defined(TORCH_DYNAMIC_VERSION_CALL)
  struct Older {
    static const char* message() {
      return nullptr;
    }
  };
  message = TORCH_DYNAMIC_VERSION_CALL_2_13_0(
      torch_exception_get_what_without_backtrace, Older::message);
#endif
  return message ? message : "";
}
