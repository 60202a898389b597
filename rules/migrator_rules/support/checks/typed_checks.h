// Checks whose failure reaches Python as ValueError or IndexError.
#define STABLE_COMPAT_CHECK_VALUE(COND, ...)                     \
  if (!(COND)) {                                                 \
    stable_compat::raise<std::invalid_argument>(__VA_ARGS__);    \
  }
#define STABLE_COMPAT_CHECK_INDEX(COND, ...)                     \
  if (!(COND)) {                                                 \
    stable_compat::raise<std::out_of_range>(__VA_ARGS__);        \
  }
