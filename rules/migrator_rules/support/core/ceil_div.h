template <typename T>
C10_HOST_DEVICE constexpr T ceil_div(T total, T step) {
  return static_cast<T>((total + step - 1) / step);
}
