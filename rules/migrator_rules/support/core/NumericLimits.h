// The standard limits, and bounds that are infinite where the type allows it.
template <typename T>
struct NumericLimits : std::numeric_limits<T> {
  using Limits = std::numeric_limits<T>;

  static C10_HOST_DEVICE T upper_bound() {
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  static C10_HOST_DEVICE T lower_bound() {
    return Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
  }
};
