inline constexpr int kThreadsPerBlock = 1024;
