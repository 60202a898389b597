// A Scalar arrives as {kind, high, low}: 0 for a bool, 1 for the integer
// high * 2^32 + low, 2 for a float, and 3 for the complex number high + low * i.
template <>
struct Boxing<stable_compat::Scalar> {
  using Wide = stable_compat::Boxing<std::vector<double>>::Wide;
  static stable_compat::Scalar narrow(const Wide& parts) {
    const double high = parts.at(1), low = parts.at(2);
    switch (static_cast<int>(parts[0])) {
      case 0:
        return low != 0;
      case 1:
        return static_cast<int64_t>(high) * (int64_t{1} << 32) + static_cast<int64_t>(low);
      case 2:
        return low;
      default:
        return torch::headeronly::complex<double>(high, low);
    }
  }
};
