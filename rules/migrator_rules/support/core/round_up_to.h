template <typename T>
C10_HOST_DEVICE constexpr T round_up_to(T value, T step) {
  return stable_compat::ceil_div(value, step) * step;
}
