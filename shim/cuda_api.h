/* shim/cuda_api.h: cuda.h as the driver itself sees it, with every exported version of an entry
 * under its own name and no macro renaming one to another. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
