/* shim/cuda_api.h: cuda.h as the driver itself sees it, with every exported version of an entry
 * under its own name and no macro renaming one to another. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

/* Driver 13.2's entries, which older headers lack. */
#if CUDA_VERSION < 13020
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr target, CUdeviceptr source, size_t size,
                                     CUmemcpyAttributes *attributes, CUstream stream);
CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                       CUstream stream);
#endif
