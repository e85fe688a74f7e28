#include "gemm.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "gemm_ptx.h"
#include "unimplemented.h"

enum { BLOCK_THREADS = 64, MAX_GRID_Y = 65535, SMALL_FROM = 4, WIDE_FROM = 8 };

enum width { THIN, SMALL, WIDE, WIDTH_COUNT };
enum element { F32, F64, F16, BF16, ELEMENT_COUNT };

static const char *const width_names[WIDTH_COUNT] = {"thin", "small", "wide"};
static const char *const element_names[ELEMENT_COUNT] = {"f32", "f64", "f16", "bf16"};

static enum element element_of(cudaDataType type)
{
    switch (type) {
    case CUDA_R_32F:
        return F32;
    case CUDA_R_64F:
        return F64;
    case CUDA_R_16F:
        return F16;
    case CUDA_R_16BF:
        return BF16;
    default:
        stop_unimplemented("a cuBLAS GEMM of integer, complex or 8-bit elements");
    }
}

static enum width width_of(const struct gemm_shape *shape)
{
    int narrower = shape->m < shape->n ? shape->m : shape->n;

    if (narrower >= WIDE_FROM)
        return WIDE;
    return narrower >= SMALL_FROM ? SMALL : THIN;
}

/* Null if it cannot be loaded. */
static CUkernel load_kernel(enum element element, enum width width, bool split_k)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUlibrary library;
    static CUkernel kernels[ELEMENT_COUNT][WIDTH_COUNT][2];
    CUkernel *slot = &kernels[element][width][split_k];

    pthread_mutex_lock(&lock);
    if (!library)
        CALL(cuLibraryLoadData, &library, gemm_ptx, NULL, NULL, 0, NULL, NULL, 0);
    if (library && !*slot) {
        char name[64];
        snprintf(name, sizeof name, "standin_gemm_%s_%s%s", element_names[element],
                 width_names[width], split_k ? "_splitk" : "");
        CALL(cuLibraryGetKernel, slot, library, name);
    }
    CUkernel kernel = *slot;
    pthread_mutex_unlock(&lock);
    return kernel;
}

bool gemm_launch(cudaDataType type, struct gemm_operands operands, int batch_count,
                 cudaStream_t stream)
{
    long long elements = (long long)operands.shape.m * operands.shape.n;
    if (elements == 0 || batch_count == 0)
        return true;
    if (elements > INT_MAX || batch_count > MAX_GRID_Y)
        stop_unimplemented("so large a cuBLAS GEMM");

    enum width width = width_of(&operands.shape);
    CUkernel kernel = load_kernel(element_of(type), width, operands.shape.k >= GEMM_SPLIT_K_FROM);
    if (!kernel)
        return false;

    unsigned blocks = (unsigned)((elements + BLOCK_THREADS - 1) / BLOCK_THREADS);
    if (width != WIDE) {
        void *arguments[] = {&operands.a, &operands.b, &operands.c, &operands.shape};
        return CALL(cuLaunchKernel, (CUfunction)kernel, blocks, batch_count, 1, BLOCK_THREADS, 1, 1,
                    0, stream, arguments, NULL) == cudaSuccess;
    }

    /* NVIDIA's large kernels come through cuBLASLt, which uses the other launch call. */
    const CUlaunchConfig config = {
        .gridDimX = blocks,
        .gridDimY = batch_count,
        .gridDimZ = 1,
        .blockDimX = BLOCK_THREADS,
        .blockDimY = 1,
        .blockDimZ = 1,
        .hStream = stream,
    };
    void *arguments[] = {&operands};
    return CALL(cuLaunchKernelEx, &config, (CUfunction)kernel, arguments, NULL) == cudaSuccess;
}
