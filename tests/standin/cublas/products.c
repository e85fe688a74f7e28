/* cuBLAS's matrix and vector products, each as a GEMM. Its matrices are stored by column. */
#include "gemm.h"
#include "handle.h"
#include "unimplemented.h"

static enum cublas_status launch(const struct cublas_handle *handle, cudaDataType type,
                                 struct gemm_operands operands, int batch_count)
{
    if (operands.shape.m < 0 || operands.shape.n < 0 || operands.shape.k < 0 || batch_count < 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    /* With an alpha of zero, A and B need not be valid. */
    if (operands.shape.alpha == 0)
        operands.shape.k = 0;
    return gemm_launch(type, operands, batch_count, handle->stream)
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_EXECUTION_FAILED;
}

static double read_factor(const struct cublas_handle *handle, cudaDataType type, const void *factor)
{
    if (handle->pointer_mode != CUBLAS_POINTER_MODE_HOST)
        stop_unimplemented("a cuBLAS product with alpha and beta in device memory");
    return type == CUDA_R_64F ? *(const double *)factor : *(const float *)factor;
}

static enum cublas_compute_type compute_type_for(cudaDataType type)
{
    return type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/* The FAST types permit lower precision, and do not ask for it. */
static bool kernels_compute_in(enum cublas_compute_type compute, cudaDataType type)
{
    switch (compute) {
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
        return type == CUDA_R_64F;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
        return type != CUDA_R_64F;
    }
    return false;
}

static struct gemm_strides strides_of(enum cublas_operation operation, int leading, long long batch)
{
    if (operation == CUBLAS_OP_N)
        return (struct gemm_strides){.row = 1, .column = leading, .batch = batch};
    return (struct gemm_strides){.row = leading, .column = 1, .batch = batch};
}

/* `rows` and `columns` are those of the matrix after the operation. */
static bool fits(enum cublas_operation operation, int rows, int columns, int leading)
{
    return operation <= CUBLAS_OP_C && leading >= 1 &&
           leading >= (operation == CUBLAS_OP_N ? rows : columns);
}

enum cublas_status cublasGemmStridedBatchedEx(
    struct cublas_handle *handle, enum cublas_operation on_a, enum cublas_operation on_b, int m,
    int n, int k, const void *alpha, const void *a, cudaDataType a_type, int lda, long long a_batch,
    const void *b, cudaDataType b_type, int ldb, long long b_batch, const void *beta, void *c,
    cudaDataType c_type, int ldc, long long c_batch, int batch_count,
    enum cublas_compute_type compute, int algorithm)
{
    (void)algorithm; /* a hint, which cuBLAS too ignores from sm_80 on */
    if (a_type != c_type || b_type != c_type || !kernels_compute_in(compute, c_type))
        stop_unimplemented("cublasGemmEx with this mix of types");
    if (!fits(on_a, m, k, lda) || !fits(on_b, k, n, ldb) || !fits(CUBLAS_OP_N, m, n, ldc))
        return CUBLAS_STATUS_INVALID_VALUE;

    const struct gemm_shape shape = {
        .m = m,
        .n = n,
        .k = k,
        .a = strides_of(on_a, lda, a_batch),
        .b = strides_of(on_b, ldb, b_batch),
        .c = strides_of(CUBLAS_OP_N, ldc, c_batch),
        .alpha = read_factor(handle, c_type, alpha),
        .beta = read_factor(handle, c_type, beta),
    };
    return launch(handle, c_type, (struct gemm_operands){a, b, c, shape}, batch_count);
}

enum cublas_status cublasGemmEx(struct cublas_handle *handle, enum cublas_operation on_a,
                                enum cublas_operation on_b, int m, int n, int k, const void *alpha,
                                const void *a, cudaDataType a_type, int lda, const void *b,
                                cudaDataType b_type, int ldb, const void *beta, void *c,
                                cudaDataType c_type, int ldc, enum cublas_compute_type compute,
                                int algorithm)
{
    return cublasGemmStridedBatchedEx(handle, on_a, on_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                      b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute,
                                      algorithm);
}

enum cublas_status cublasSgemmEx(struct cublas_handle *handle, enum cublas_operation on_a,
                                 enum cublas_operation on_b, int m, int n, int k,
                                 const float *alpha, const void *a, cudaDataType a_type, int lda,
                                 const void *b, cudaDataType b_type, int ldb, const float *beta,
                                 void *c, cudaDataType c_type, int ldc)
{
    return cublasGemmEx(handle, on_a, on_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                        c_type, ldc, CUBLAS_COMPUTE_32F, 0);
}

static struct gemm_strides vector_strides(int increment)
{
    if (increment <= 0)
        stop_unimplemented("a cuBLAS vector whose increment is not positive");
    return (struct gemm_strides){.row = increment, .column = increment};
}

static enum cublas_status gemv(struct cublas_handle *handle, cudaDataType type,
                               enum cublas_operation on_a, int rows, int columns, const void *alpha,
                               const void *a, int lda, const void *x, int x_increment,
                               const void *beta, void *y, int y_increment)
{
    if (on_a > CUBLAS_OP_C || !fits(CUBLAS_OP_N, rows, columns, lda))
        return CUBLAS_STATUS_INVALID_VALUE;

    const struct gemm_shape shape = {
        .m = on_a == CUBLAS_OP_N ? rows : columns,
        .n = 1,
        .k = on_a == CUBLAS_OP_N ? columns : rows,
        .a = strides_of(on_a, lda, 0),
        .b = vector_strides(x_increment),
        .c = vector_strides(y_increment),
        .alpha = read_factor(handle, type, alpha),
        .beta = read_factor(handle, type, beta),
    };
    return launch(handle, type, (struct gemm_operands){a, x, y, shape}, 1);
}

enum cublas_status cublasDotEx(struct cublas_handle *handle, int length, const void *x,
                               cudaDataType x_type, int x_increment, const void *y,
                               cudaDataType y_type, int y_increment, void *result,
                               cudaDataType type, cudaDataType sum_type)
{
    if (x_type != type || y_type != type ||
        sum_type != (type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F))
        stop_unimplemented("cublasDotEx with this mix of types");
    if (handle->pointer_mode != CUBLAS_POINTER_MODE_DEVICE)
        stop_unimplemented("a cuBLAS dot product with its result in host memory");

    const struct gemm_shape shape = {
        .m = 1,
        .n = 1,
        .k = length,
        .a = vector_strides(x_increment),
        .b = vector_strides(y_increment),
        .alpha = 1,
    };
    return launch(handle, type, (struct gemm_operands){x, y, result, shape}, 1);
}

/* The forms that name their type by a letter. */
#define TYPED_PRODUCTS(letter, type)                                                               \
    enum cublas_status cublas##letter##gemmStridedBatched(                                         \
        struct cublas_handle *handle, enum cublas_operation on_a, enum cublas_operation on_b,      \
        int m, int n, int k, const void *alpha, const void *a, int lda, long long a_batch,         \
        const void *b, int ldb, long long b_batch, const void *beta, void *c, int ldc,             \
        long long c_batch, int batch_count)                                                        \
    {                                                                                              \
        return cublasGemmStridedBatchedEx(handle, on_a, on_b, m, n, k, alpha, a, type, lda,        \
                                          a_batch, b, type, ldb, b_batch, beta, c, type, ldc,      \
                                          c_batch, batch_count, compute_type_for(type), 0);        \
    }                                                                                              \
    enum cublas_status cublas##letter##gemm_v2(                                                    \
        struct cublas_handle *handle, enum cublas_operation on_a, enum cublas_operation on_b,      \
        int m, int n, int k, const void *alpha, const void *a, int lda, const void *b, int ldb,    \
        const void *beta, void *c, int ldc)                                                        \
    {                                                                                              \
        return cublasGemmEx(handle, on_a, on_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta,  \
                            c, type, ldc, compute_type_for(type), 0);                              \
    }                                                                                              \
    enum cublas_status cublas##letter##gemv_v2(                                                    \
        struct cublas_handle *handle, enum cublas_operation on_a, int rows, int columns,           \
        const void *alpha, const void *a, int lda, const void *x, int x_increment,                 \
        const void *beta, void *y, int y_increment)                                                \
    {                                                                                              \
        return gemv(handle, type, on_a, rows, columns, alpha, a, lda, x, x_increment, beta, y,     \
                    y_increment);                                                                  \
    }                                                                                              \
    enum cublas_status cublas##letter##dot_v2(struct cublas_handle *handle, int length,            \
                                              const void *x, int x_increment, const void *y,       \
                                              int y_increment, void *result)                       \
    {                                                                                              \
        return cublasDotEx(handle, length, x, type, x_increment, y, type, y_increment, result,     \
                           type, type);                                                            \
    }

TYPED_PRODUCTS(S, CUDA_R_32F)
TYPED_PRODUCTS(D, CUDA_R_64F)
