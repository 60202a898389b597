// Turns gradient recording on or off until the end of the scope.
class GradModeGuard {
 public:
  GradModeGuard(bool enabled) { aoti_torch_grad_mode_set_enabled(enabled); }
  GradModeGuard(const GradModeGuard&) = delete;
  ~GradModeGuard() { aoti_torch_grad_mode_set_enabled(was_enabled_); }

 private:
  bool was_enabled_ = aoti_torch_grad_mode_is_enabled();
};
