// Only what torch's own headers name. The toolkit's header, where there is one, comes first.
#pragma once
typedef struct cublasContext* cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
