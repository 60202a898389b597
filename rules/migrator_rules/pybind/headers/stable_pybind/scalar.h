namespace pybind11::detail {

template <>
struct type_caster<stable_compat::Scalar> {
  PYBIND11_TYPE_CASTER(stable_compat::Scalar, const_name("Number"));

  bool load(handle source, bool convert) {
    return load_as<bool>(source, false) || load_as<int64_t>(source, false) ||
        (!isinstance<int_>(source) && load_as<double>(source, convert));
  }

  static handle cast(const stable_compat::Scalar& number, return_value_policy, handle) {
    if (number.isBoolean()) {
      return bool_(number.toBool()).release();
    }
    if (number.isComplex()) {
      const auto parts = number.toComplexDouble();
      return PyComplex_FromDoubles(parts.real(), parts.imag());
    }
    return number.isFloatingPoint() ? float_(number.toDouble()).release()
                                    : int_(number.toLong()).release();
  }

 private:
  template <typename Number>
  bool load_as(handle source, bool convert) {
    make_caster<Number> caster;
    if (!caster.load(source, convert)) {
      return false;
    }
    value = cast_op<Number>(caster);
    return true;
  }
};

} // namespace pybind11::detail
