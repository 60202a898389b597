// Shows under that name in torch's profiler, until the end of the scope.
class ProfilerScope {
 public:
  explicit ProfilerScope(std::string_view name) {
    TORCH_ERROR_CODE_CHECK(
        aoti_record_function_start(std::string(name).c_str(), nullptr, nullptr, 0, &record_));
  }
  ProfilerScope(const ProfilerScope&) = delete;
  ~ProfilerScope() { aoti_record_function_end(record_); }

 private:
  AtenRecordFunctionHandle record_ = nullptr;
};
