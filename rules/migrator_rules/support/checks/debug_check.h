#ifdef NDEBUG
#define STABLE_COMPAT_DEBUG_CHECK(...) static_cast<void>(0)
#else
// Without the second macro, MSVC would pass all the arguments as the condition.
#define STABLE_COMPAT_EXPAND(TOKENS) TOKENS
#define STABLE_COMPAT_DEBUG_CHECK(...) STABLE_COMPAT_EXPAND(STD_TORCH_CHECK(__VA_ARGS__))
#endif
