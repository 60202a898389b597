template <typename T>
C10_HOST_DEVICE bool is_nan(T value) {
  return value != value;
}
