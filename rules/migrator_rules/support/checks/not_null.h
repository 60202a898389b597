template <typename Pointer>
Pointer not_null(Pointer&& pointer, const char* spelled) {
  STD_TORCH_CHECK(pointer != nullptr, "Check failed: '", spelled, "' must be non NULL. ");
  return std::forward<Pointer>(pointer);
}
