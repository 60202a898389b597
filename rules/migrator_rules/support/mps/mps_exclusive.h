// Runs `body` alone, as the stream's serial queue did: it changes shared state.
inline void mps_exclusive(const std::function<void()>& body) {
  static std::mutex mutex;
  std::lock_guard<std::mutex> lock(mutex);
  body();
}
