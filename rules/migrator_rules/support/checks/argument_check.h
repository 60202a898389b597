#define STABLE_COMPAT_CHECK_ARG(COND, POSITION, ...) \
  STD_TORCH_CHECK(COND, "invalid argument ", POSITION, ": ", __VA_ARGS__)
