// See cublas_v2.h.
#pragma once
typedef struct cusolverDnContext* cusolverDnHandle_t;
enum cusolverStatus_t { CUSOLVER_STATUS_SUCCESS };
