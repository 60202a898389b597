// The amount of work below which ATen does not start threads.
inline constexpr int64_t kGrainSize = 32768;
