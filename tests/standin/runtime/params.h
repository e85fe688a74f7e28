/* tests/standin/runtime/params.h: the runtime's descriptions of work, in the driver's terms. A
 * function that returns false has set the last error. */
#pragma once

#include "runtime.h"

bool kernel_params_to_driver(const struct cudaKernelNodeParams *params,
                             CUDA_KERNEL_NODE_PARAMS *out);
bool kernel_params_from_driver(const CUDA_KERNEL_NODE_PARAMS *params,
                               struct cudaKernelNodeParams *out);
bool copy_params_to_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *out);
CUDA_MEMSET_NODE_PARAMS memset_params_to_driver(const struct cudaMemsetParams *params);

/* A copy of `height` rows, or of one, as the general kind. */
struct cudaMemcpy3DParms copy_params_2d(void *to, size_t to_pitch, const void *from,
                                        size_t from_pitch, size_t width, size_t height,
                                        enum cudaMemcpyKind kind);
struct cudaMemcpy3DParms copy_params_1d(void *to, const void *from, size_t size,
                                        enum cudaMemcpyKind kind);
