// Guards the library cache, and torch's own cache of each library's kernels.
inline std::mutex& mps_mutex() {
  static std::mutex mutex;
  return mutex;
}
