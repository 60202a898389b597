// Python shows these as a UserWarning.
#define STABLE_COMPAT_WARN(...) \
  aoti_torch_warn(              \
      __func__,                 \
      __FILE__,                 \
      __LINE__,                 \
      stable_compat::concatenated(__VA_ARGS__).c_str());
#define STABLE_COMPAT_WARN_ONCE(...)               \
  {                                                \
    static std::atomic<bool> was_given_before{};   \
    if (!was_given_before.exchange(true)) {        \
      STABLE_COMPAT_WARN(__VA_ARGS__)              \
    }                                              \
  }
