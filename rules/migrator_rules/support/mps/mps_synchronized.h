// The lock that all of the code's @synchronized blocks share.
inline std::recursive_mutex& mps_synchronized() {
  static std::recursive_mutex mutex;
  return mutex;
}
