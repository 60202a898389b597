// A stand-in for HIP's bfloat16 type: declarations only.
#pragma once
#include <hip/hip_runtime.h>

struct __hip_bfloat16 {
  unsigned short bits;
};
struct __hip_bfloat162 {
  __hip_bfloat16 x, y;
};

__host__ __device__ float __bfloat162float(__hip_bfloat16);
__host__ __device__ __hip_bfloat16 __float2bfloat16(float);
__device__ __hip_bfloat16 unsafeAtomicAdd(__hip_bfloat16*, __hip_bfloat16);
__device__ __hip_bfloat162 unsafeAtomicAdd(__hip_bfloat162*, __hip_bfloat162);
