// Runs `body` when its scope ends, as @finally did.
struct MpsFinally {
  std::function<void()> body;

  ~MpsFinally() noexcept(false) {
    body();
  }
};
