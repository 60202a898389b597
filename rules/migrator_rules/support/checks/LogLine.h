// Collects one line, and prints it to stderr at the end of the statement. A FATAL
// one then aborts. A negative severity is a level of VLOG.
class LogLine {
 public:
  enum Severity { kINFO, kWARNING, kERROR, kFATAL };

  LogLine(int severity, std::string_view file, int line) : severity_(severity) {
    text_ << '[' << "VIWEF"[std::max(severity, -1) + 1] << ' '
          << file.substr(file.find_last_of("/\\") + 1) << ':' << line << "] ";
  }
  ~LogLine() {
    if (severity_ >= stable_compat::log_threshold()) {
      std::cerr << text_.str() + "\n";
    }
    if (severity_ == kFATAL) {
      std::abort();
    }
  }
  std::ostream& stream() { return text_; }

 private:
  int severity_;
  std::ostringstream text_;
};

// The severity is pasted at once, since Windows defines ERROR as a macro.
#define STABLE_COMPAT_LOG_AT(SEVERITY) \
  stable_compat::LogLine(SEVERITY, __FILE__, __LINE__).stream()
#define STABLE_COMPAT_LOG(NAME) STABLE_COMPAT_LOG_AT(stable_compat::LogLine::k##NAME)
#define STABLE_COMPAT_LOG_IF(NAME, COND) \
  if (COND) STABLE_COMPAT_LOG_AT(stable_compat::LogLine::k##NAME)
#define STABLE_COMPAT_VLOG(LEVEL) STABLE_COMPAT_LOG_AT(-(LEVEL))
#define STABLE_COMPAT_VLOG_IF(LEVEL, COND) \
  if (COND) STABLE_COMPAT_LOG_AT(-(LEVEL))
#define STABLE_COMPAT_CHECK(COND) \
  while (!(COND)) STABLE_COMPAT_LOG(FATAL) << "Check failed: " #COND " "
#ifdef NDEBUG
#define STABLE_COMPAT_DLOG(NAME) while (false) STABLE_COMPAT_LOG_AT(0)
#define STABLE_COMPAT_DCHECK(COND) while (false) STABLE_COMPAT_CHECK(COND)
#else
#define STABLE_COMPAT_DLOG(NAME) STABLE_COMPAT_LOG_AT(stable_compat::LogLine::k##NAME)
#define STABLE_COMPAT_DCHECK(COND) STABLE_COMPAT_CHECK(COND)
#endif
