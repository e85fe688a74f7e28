/* shim/watch.h: records one launch, copy or memset. A handler brackets the driver's call with
 * watch_kernel or watch_transfer, and watch_end. On an ordinary stream the probes are queued around
 * the work; on a capturing one the new node is noted. Whatever goes wrong, the call goes ahead. */
#pragma once

#include "shim/core.h"
#include "shim/entry.h"

enum stream_use {
    STREAM_UNWATCHED, /* there is nothing to record, or the recording has stopped */
    STREAM_REFUSED,   /* the driver will not say, and is about to refuse the work too */
    STREAM_CAPTURING,
    STREAM_RUNNING,
};

struct watch {
    CUstream stream;
    enum stream_use use;
    bool blocking;
    bool probe_failed; /* the probe before the work could not be launched */
    struct context *context;
    struct queue_entry *entry;
    struct moment moment;
    struct probe_asserts asserts;
};

enum completion { RETURNS_EARLY, RETURNS_WHEN_DONE };

struct watch watch_kernel(const struct call *call, CUstream stream,
                          const CUDA_KERNEL_NODE_PARAMS *launch);
struct watch watch_transfer(const struct call *call, CUstream stream, enum completion completion,
                            struct transfer transfer);

/* For a kernel that is already queued, on a stream that stream_use has just found running. */
struct watch watch_late(CUstream stream, struct context *context,
                        const CUDA_KERNEL_NODE_PARAMS *launch, const struct names *names);

/* Returns `result`, the driver's answer. */
CUresult watch_end(const struct watch *watch, CUresult result);

static inline CUstream explicit_stream(const struct call *call, CUstream stream)
{
    return stream ? stream : call->default_stream;
}

/* On a running stream, also gives the context that its probes can use, or NULL if there is none. */
enum stream_use stream_use(CUstream stream, struct context **context);

/* Stops the recording if the driver's answer to the work shows a fault, or work that was missed. */
void stream_heed_answer(enum stream_use use, CUresult result);
