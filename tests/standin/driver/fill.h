/* tests/standin/driver/fill.h: memsets, direct or as nodes. */
#pragma once

#include "operation.h"

/* Refuses an empty memset. */
CUresult fill_operation(const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context,
                        struct operation **out);
/* False if the memory is gone. Needs no lock. */
bool fill_run(const struct fill *fill);
