// A grid-stride loop. It counts in 64 bits, so the last step cannot overflow.
#define STABLE_COMPAT_KERNEL_LOOP(i, n, Index)                          \
  int64_t i##_wide = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;    \
  for (Index i = i##_wide; i##_wide < (n);                              \
       i = i##_wide += int64_t(blockDim.x) * gridDim.x)
