/* tests/standin/driver/launch.h: kernel launches, direct or as nodes. */
#pragma once

#include "operation.h"

/* Checks the launch and copies its arguments. A kernel handle means its function in
 * `params->ctx`, or in the current context if that is NULL. */
CUresult launch_operation(const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                          struct kernel_attributes attributes, struct operation **out);
/* Drops the API lock while the kernel runs. */
CUresult launch_run(const struct operation *operation);

uint64_t launch_max_block_threads(const struct ptx_signature *signature);
/* How many such blocks fit on a multiprocessor; 0 if the function cannot run one. */
uint64_t launch_resident_blocks(CUfunction function, uint64_t threads, uint64_t dynamic_shared);
