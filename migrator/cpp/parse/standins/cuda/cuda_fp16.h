// See cuda_runtime.h.
#pragma once
#include "cuda_runtime.h"

struct __half_raw { unsigned short x; };
struct __half {
  __half() = default;
  __host__ __device__ __half(__half_raw);
  __host__ __device__ operator __half_raw() const;
  unsigned short bits;
};
struct __half2 { __half x, y; };
typedef __half half;
typedef __half2 half2;

__host__ __device__ __half __float2half(float), __float2half_rn(float), __int2half_rz(int),
    __ushort_as_half(unsigned short), __hadd(__half, __half), __hmul(__half, __half);
__host__ __device__ float __half2float(__half);
__host__ __device__ short __half_as_short(__half);
__host__ __device__ unsigned short __half_as_ushort(__half);
__device__ __half __ldg(const __half*), atomicAdd(__half*, __half);
__device__ __half2 atomicAdd(__half2*, __half2);
