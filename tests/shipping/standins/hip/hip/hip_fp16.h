// A stand-in for HIP's half type: declarations only.
#pragma once
#include <hip/hip_runtime.h>

struct __half {
  __half() = default;
  __host__ __device__ explicit __half(float);
  unsigned short bits;
};
struct __half2 {
  __half x, y;
};
using half = __half;
using half2 = __half2;

__host__ __device__ __half __float2half(float);
__host__ __device__ float __half2float(__half);
__host__ __device__ short __half_as_short(__half);
__device__ __half __hneg(__half);
__device__ __half __ldg(const __half*);
__device__ __half unsafeAtomicAdd(__half*, __half);
__device__ __half2 unsafeAtomicAdd(__half2*, __half2);
