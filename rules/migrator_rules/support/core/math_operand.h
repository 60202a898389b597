// A number as the math library takes it.
template <typename T>
C10_HOST_DEVICE auto math_operand(const T& x) {
  return static_cast<stable_compat::opmath_type<T>>(x);
}

template <typename T>
C10_HOST_DEVICE auto math_operand(const torch::headeronly::complex<T>& z) {
#if defined(__CUDACC__) || defined(__HIPCC__)
  return static_cast<thrust::complex<T>>(z);
#else
  return static_cast<std::complex<T>>(z);
#endif
}
