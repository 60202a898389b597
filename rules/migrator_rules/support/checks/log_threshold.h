// The lowest severity that is printed, from 0 for INFO to 3 for FATAL. As in
// torch, TORCH_CPP_LOG_LEVEL gives it by name or by number.
inline int& log_threshold() {
  static int threshold = [] {
    const char* level = std::getenv("TORCH_CPP_LOG_LEVEL");
    const size_t at = std::string_view("0Ii1Ww2Ee3Ff").find(level ? level[0] : 'W');
    return at == std::string_view::npos ? 1 : static_cast<int>(at / 3);
  }();
  return threshold;
}
