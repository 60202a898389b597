// The source of each library, and the source and name of each kernel.
inline auto& mps_origins() {
  static std::map<const void*, std::pair<const std::string*, std::string>> origins;
  return origins;
}
