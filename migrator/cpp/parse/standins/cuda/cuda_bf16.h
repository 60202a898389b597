// See cuda_runtime.h.
#pragma once
#include "cuda_runtime.h"

struct __nv_bfloat16_raw { unsigned short x; };
struct __nv_bfloat16 { unsigned short bits; };
struct __nv_bfloat162 { __nv_bfloat16 x, y; };
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

__host__ __device__ __nv_bfloat16 __float2bfloat16(float), __int2bfloat16_rz(int);
__host__ __device__ float __bfloat162float(__nv_bfloat16);
__host__ __device__ unsigned short __bfloat16_as_ushort(__nv_bfloat16);
__device__ __nv_bfloat16 __ldg(const __nv_bfloat16*), atomicAdd(__nv_bfloat16*, __nv_bfloat16);
__device__ __nv_bfloat162 atomicAdd(__nv_bfloat162*, __nv_bfloat162);
