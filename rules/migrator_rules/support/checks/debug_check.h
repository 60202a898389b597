#ifdef NDEBUG
#define STABLE_COMPAT_DEBUG_CHECK(...) static_cast<void>(0)
#else
#define STABLE_COMPAT_DEBUG_CHECK(...) STD_TORCH_CHECK(__VA_ARGS__)
#endif
