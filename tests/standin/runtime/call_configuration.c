/* Carries the <<<...>>> of a launch from the call site to the kernel's host stub. It is a stack,
 * since evaluating one launch's arguments can launch another kernel. */
#include "runtime.h"
#include "unimplemented.h"

enum { MAX_DEPTH = 8 };

static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} stack[MAX_DEPTH];
static _Thread_local size_t depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream)
{
    if (depth == MAX_DEPTH)
        stop_unimplemented("so deep a nest of launches in launch arguments");
    stack[depth++] = (struct configuration){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream)
{
    if (depth == 0)
        return runtime_error(cudaErrorMissingConfiguration);

    const struct configuration *top = &stack[--depth];
    *grid = top->grid;
    *block = top->block;
    *shared_bytes = top->shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}
