#define STABLE_COMPAT_CUBLAS_CHECK(CALL)        \
  do {                                          \
    const auto blas_status = CALL;              \
    STD_TORCH_CHECK(                            \
        blas_status == CUBLAS_STATUS_SUCCESS,   \
        "CUDA error: ",                         \
        cublasGetStatusName(blas_status),       \
        " when calling `" #CALL "`");           \
  } while (0)
