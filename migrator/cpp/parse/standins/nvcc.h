// What nvcc declares before any source, and clang does not.
#pragma once
#include <cuda_runtime.h>

// nvcc has min and max on the host too.
#define MIGRATE_MIN_MAX(Result, Left, Right) \
  __host__ Result min(Left, Right);          \
  __host__ Result max(Left, Right);
#define MIGRATE_MIN_MAX_INTEGERS(T)                     \
  MIGRATE_MIN_MAX(T, T, T)                              \
  MIGRATE_MIN_MAX(unsigned T, unsigned T, unsigned T)   \
  MIGRATE_MIN_MAX(unsigned T, T, unsigned T)            \
  MIGRATE_MIN_MAX(unsigned T, unsigned T, T)
MIGRATE_MIN_MAX_INTEGERS(int)
MIGRATE_MIN_MAX_INTEGERS(long)
MIGRATE_MIN_MAX_INTEGERS(long long)
MIGRATE_MIN_MAX(float, float, float)
MIGRATE_MIN_MAX(double, double, double)
MIGRATE_MIN_MAX(double, float, double)
MIGRATE_MIN_MAX(double, double, float)
