/* tests/standin/cublas/gemm_kernels.h: what the host and the GEMM kernels agree on. */
#pragma once

/* Element (row, column) of one matrix of the batch lies this many elements from the start. */
struct gemm_strides {
    long long row, column, batch;
};

/* C = alpha * A * B + beta * C, where A is m by k and B is k by n. */
struct gemm_shape {
    int m, n, k;
    struct gemm_strides a, b, c;
    double alpha, beta;
};

struct gemm_operands {
    const void *a, *b;
    void *c;
    struct gemm_shape shape;
};

/* From this k on, the `_splitk` kernels sum k in slices, and then the slices. */
enum { GEMM_SPLIT_K_FROM = 128, GEMM_SLICE = 64 };
