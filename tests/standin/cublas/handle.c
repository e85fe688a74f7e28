#include "handle.h"

#include <stdlib.h>

enum { WORKSPACE_ALIGNMENT = 256 };

enum cublas_status cublasCreate_v2(struct cublas_handle **handle)
{
    if (!runtime_bind_context())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = calloc(1, sizeof **handle);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

enum cublas_status cublasDestroy_v2(struct cublas_handle *handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasSetStream_v2(struct cublas_handle *handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasGetStream_v2(const struct cublas_handle *handle, cudaStream_t *stream)
{
    *stream = handle->stream;
    return CUBLAS_STATUS_SUCCESS;
}

/* No kernel here needs a workspace. */
enum cublas_status cublasSetWorkspace_v2(struct cublas_handle *handle, void *workspace, size_t size)
{
    (void)size;
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return device_address(workspace) % WORKSPACE_ALIGNMENT ? CUBLAS_STATUS_INVALID_VALUE
                                                           : CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasSetMathMode(struct cublas_handle *handle, int mode)
{
    handle->math_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasGetMathMode(const struct cublas_handle *handle, int *mode)
{
    *mode = handle->math_mode;
    return CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasSetPointerMode_v2(struct cublas_handle *handle,
                                           enum cublas_pointer_mode mode)
{
    handle->pointer_mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

enum cublas_status cublasGetPointerMode_v2(const struct cublas_handle *handle,
                                           enum cublas_pointer_mode *mode)
{
    *mode = handle->pointer_mode;
    return CUBLAS_STATUS_SUCCESS;
}
