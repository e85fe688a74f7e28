/* tests/standin/cublas/handle.h: a cuBLAS handle, and the part of cuBLAS's ABI that the stand-in
 * needs. It is spelled out here because a toolkit with only nvcc and the runtime has no cublas.h.
 *
 * As in cuBLAS, one thread uses a handle at a time. */
#pragma once

#include "runtime.h"

enum cublas_status {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
};

enum cublas_operation { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublas_pointer_mode { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };

enum cublas_compute_type {
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_64F_PEDANTIC = 71,
    CUBLAS_COMPUTE_32F_FAST_16F = 74,
    CUBLAS_COMPUTE_32F_FAST_16BF = 75,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
};

struct cublas_handle {
    cudaStream_t stream;
    enum cublas_pointer_mode pointer_mode;
    int math_mode; /* only permits lower precision, so the stand-in just remembers it */
};
