// The parts, printed one after another.
template <typename... Parts>
std::string mps_text(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}
