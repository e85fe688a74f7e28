/* shim/probe_launch.h: turns a probe's tasks into a kernel launch or a graph node. */
#pragma once

#include "kernels/probe.h"
#include "shim/context.h"

/* The launch keeps pointers to `probe` and to `param`, a word of the caller's. */
CUDA_KERNEL_NODE_PARAMS probe_kernel(const struct context *context, struct probe_many *probe,
                                     void **param);

static inline bool probe_is_idle(const struct probe_many *probe)
{
    return !probe->header.task_count && !probe->header.duties && !probe->header.asserts.count;
}

/* Each stops the recording if it fails. The context must be the thread's. */
bool probe_launch(const struct context *context, struct probe_many *probe, CUstream stream);
bool probe_tell_checker(const struct context *context, uint64_t state, struct moment moment,
                        CUstream stream);

/* Has the frame marked as done without a kernel, once the stream gets there. */
bool probe_close_frame(const struct frame *frame, CUstream stream);
