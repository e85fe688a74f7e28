/* tests/standin/driver/batch.h: stream memory operations, direct or as nodes. */
#pragma once

#include "operation.h"

CUresult batch_operation(const CUDA_BATCH_MEM_OP_NODE_PARAMS *params, struct operation **out);
/* Whether an executable graph's node may change so. */
bool batch_can_become(const struct operation *current, const struct operation *wanted);
/* Runs from step `*next`, and returns CUDA_ERROR_NOT_READY at a wait that is not over. */
CUresult batch_run(const struct operation *operation, unsigned *next);
