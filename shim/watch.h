/* shim/watch.h: records one launch, copy or memset. A handler brackets the driver's call with
 * watch_kernel or watch_transfer, and watch_end. On an ordinary stream the probes are queued around
 * the work; on a capturing one the new node is noted. Whatever goes wrong, the call goes ahead. */
#pragma once

#include "shim/core.h"
#include "shim/entry.h"

struct watch {
    CUstream stream;
    bool capturing;
    bool blocking;
    bool stranded; /* the probe before the work could not be launched */
    struct queue_entry *entry;
};

enum completion { RETURNS_EARLY, RETURNS_WHEN_DONE };

struct watch watch_kernel(const struct call *call, CUstream stream,
                          const CUDA_KERNEL_NODE_PARAMS *launch);
struct watch watch_transfer(const struct call *call, CUstream stream, enum completion completion,
                            struct transfer transfer);

/* Returns `result`, the driver's answer. */
CUresult watch_end(const struct watch *watch, CUresult result);

static inline CUstream explicit_stream(const struct call *call, CUstream stream)
{
    return stream ? stream : call->default_stream;
}

enum stream_use { STREAM_UNUSABLE, STREAM_CAPTURING, STREAM_RUNNING };

/* On a running stream, also gives the context that its probes can use, or NULL if there is none. */
enum stream_use stream_use(CUstream stream, struct context **context);
