// A stand-in for hipBLAS: declarations only. The status codes are AMD's own.
#pragma once
#include <hip/hip_runtime_api.h>
#include <hipblas-common/hipblas-common.h>

using hipblasHandle_t = void*;

extern "C" {
const char* hipblasStatusToString(hipblasStatus_t status);
hipblasStatus_t hipblasSscal(hipblasHandle_t handle, int n, const float* alpha, float* x, int step);
}
