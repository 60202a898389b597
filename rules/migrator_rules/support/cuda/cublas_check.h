#if defined(USE_ROCM)
#define STABLE_COMPAT_BLAS_STATUS_NAME hipblasStatusToString
#else
#define STABLE_COMPAT_BLAS_STATUS_NAME cublasGetStatusName
#endif
#define STABLE_COMPAT_CUBLAS_CHECK(CALL)        \
  do {                                          \
    const auto blas_status = CALL;              \
    STD_TORCH_CHECK(                            \
        blas_status == CUBLAS_STATUS_SUCCESS,   \
        "CUDA error: ",                         \
        STABLE_COMPAT_BLAS_STATUS_NAME(blas_status), \
        " when calling `" #CALL "`");           \
  } while (0)
