// See cuda_runtime.h.
#pragma once
#include <complex>

namespace thrust {
template <typename T>
struct complex : std::complex<T> {
  using std::complex<T>::complex;
};
} // namespace thrust
