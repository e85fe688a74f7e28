/* tests/standin/driver/copy.h: copies, direct or as nodes. */
#pragma once

#include "operation.h"

/* Refuses an empty copy. */
CUresult copy_operation(const CUDA_MEMCPY3D *params, CUcontext context, struct operation **out);
/* False if the memory is gone. Needs no lock. */
bool copy_run(const struct copy *copy);
