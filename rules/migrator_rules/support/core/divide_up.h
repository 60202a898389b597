template <typename T, typename U>
C10_HOST_DEVICE constexpr auto divide_up(T total, U step) {
  return (total + step - 1) / step;
}
