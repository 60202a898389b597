// A failed check or call into torch. Like c10::Error, it is a std::exception and
// no std::runtime_error. Make one only while the original is being handled.
class Error : public std::exception, public stable_compat::RaisedByTorch {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }

  std::exception_ptr original = std::current_exception();

 private:
  std::string message_;
};
