// Throws the parts as one message. Python sees std::invalid_argument as
// ValueError, and std::out_of_range as IndexError.
template <typename Exception, typename... Parts>
[[noreturn]] void raise(const Parts&... parts) {
  struct Raised : Exception, stable_compat::RaisedByTorch {
    explicit Raised(const std::string& message) : Exception(message) {}
  };
  throw Raised(stable_compat::concatenated(parts...));
}
