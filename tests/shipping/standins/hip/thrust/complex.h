// A stand-in for the part of Thrust that torch's complex type converts to: declarations only.
#pragma once

namespace thrust {
template <typename T>
struct complex {
  __host__ __device__ complex(T real, T imag);
  __host__ __device__ T real() const;
  __host__ __device__ T imag() const;
};

template <typename T>
__host__ __device__ complex<T> polar(T length, T angle);
} // namespace thrust
