// The keywords, variables and functions of device code. See cuda_runtime.h.
#pragma once
#define __CUDACC__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// Device code may call assert, printf and memcpy.
#pragma clang force_cuda_host_device begin
#include <assert.h>
#include <stdio.h>
#include <string.h>
#pragma clang force_cuda_host_device end
#include <__clang_cuda_math_forward_declares.h>
#include <math.h>
#include <stdlib.h>
#include <limits.h>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
extern const __device__ int warpSize;

#define MIGRATE_VECTORS(T, name)                 \
  struct name##2 { T x, y; };                    \
  struct name##3 { T x, y, z; };                 \
  struct name##4 { T x, y, z, w; };              \
  __host__ __device__ name##2 make_##name##2(T, T);    \
  __host__ __device__ name##3 make_##name##3(T, T, T); \
  __host__ __device__ name##4 make_##name##4(T, T, T, T);
MIGRATE_VECTORS(float, float)
MIGRATE_VECTORS(double, double)
MIGRATE_VECTORS(int, int)
struct uint2 { unsigned x, y; };
struct uint4 { unsigned x, y, z, w; };

#define MIGRATE_NUMBER(T)                                                          \
  __device__ T min(T, T); __device__ T max(T, T); __device__ T __ldg(const T*);    \
  __device__ T atomicAdd(T*, T); __device__ T atomicExch(T*, T);                   \
  __device__ T __shfl_sync(unsigned, T, int, int = 32);                            \
  __device__ T __shfl_xor_sync(unsigned, T, int, int = 32);                        \
  __device__ T __shfl_up_sync(unsigned, T, unsigned, int = 32);                    \
  __device__ T __shfl_down_sync(unsigned, T, unsigned, int = 32);
#define MIGRATE_INTEGER(T)                                                         \
  MIGRATE_NUMBER(T)                                                                \
  __device__ T atomicCAS(T*, T, T); __device__ T atomicSub(T*, T);                 \
  __device__ T atomicMin(T*, T); __device__ T atomicMax(T*, T);                    \
  __device__ T atomicAnd(T*, T); __device__ T atomicOr(T*, T); __device__ T atomicXor(T*, T);
MIGRATE_NUMBER(float)
MIGRATE_NUMBER(double)
MIGRATE_INTEGER(int)
MIGRATE_INTEGER(unsigned)
MIGRATE_INTEGER(unsigned long long)
__device__ long min(long, long);
__device__ long max(long, long);
__device__ long long min(long long, long long);
__device__ long long max(long long, long long);

__device__ float floorf(float), ceilf(float), roundf(float), rintf(float), truncf(float),
    fabsf(float), sqrtf(float), rsqrtf(float), expf(float), exp2f(float), logf(float),
    log1pf(float), log2f(float), sinf(float), cosf(float), tanhf(float), erff(float),
    __expf(float), __logf(float), __saturatef(float), fminf(float, float), fmaxf(float, float),
    powf(float, float), __fdividef(float, float), __fmul_rn(float, float), __fadd_rn(float, float),
    __fsub_rn(float, float), __fdiv_rn(float, float), fmaf(float, float, float),
    __int_as_float(int), __uint_as_float(unsigned);
__device__ double rsqrt(double), __longlong_as_double(long long);
__device__ long long __double_as_longlong(double);
__device__ int __float_as_int(float), __popc(unsigned), __popcll(unsigned long long), __ffs(int),
    __clz(int), __any_sync(unsigned, int), __all_sync(unsigned, int);
__device__ unsigned __float_as_uint(float), __ballot_sync(unsigned, int), __activemask();
__device__ void __syncwarp(unsigned = 0xffffffff), __threadfence(), __threadfence_block(), __trap();
