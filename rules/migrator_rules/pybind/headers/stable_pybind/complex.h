namespace pybind11::detail {

template <typename T>
struct type_caster<torch::headeronly::complex<T>> {
  PYBIND11_TYPE_CASTER(torch::headeronly::complex<T>, const_name("complex"));

  bool load(handle source, bool /*convert*/) {
    const Py_complex number = PyComplex_AsCComplex(source.ptr());
    if (PyErr_Occurred()) {
      PyErr_Clear();
      return false;
    }
    value = {static_cast<T>(number.real), static_cast<T>(number.imag)};
    return true;
  }

  static handle cast(const torch::headeronly::complex<T>& number, return_value_policy, handle) {
    return PyComplex_FromDoubles(number.real(), number.imag());
  }
};

} // namespace pybind11::detail
