// Turns gradient recording off until the end of the scope.
class NoGradGuard {
 public:
  NoGradGuard() { aoti_torch_grad_mode_set_enabled(false); }
  NoGradGuard(const NoGradGuard&) = delete;
  ~NoGradGuard() { aoti_torch_grad_mode_set_enabled(was_enabled_); }

 private:
  bool was_enabled_ = aoti_torch_grad_mode_is_enabled();
};
