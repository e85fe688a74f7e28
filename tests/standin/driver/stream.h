/* tests/standin/driver/stream.h: streams, and the order that the default streams impose.
 *
 * Ownership: a context owns its streams, and keeps a destroyed one while it has work. */
#pragma once

#include "frontier.h"
#include "object.h"
#include "scheduler.h"

struct capture;

struct CUstream_st {
    struct object object;
    CUcontext context;
    unsigned flags;
    int priority;
    uint64_t thread_id; /* whose per-thread stream this is; 0 for any other */
    bool destroyed;
    bool has_attached_memory;
    struct task *tail; /* the last work queued */
    struct capture *capture;
    struct frontier frontier; /* while it captures */
};

/* Unlike a pthread_t, never reused. */
uint64_t this_thread_id(void);

CUstream stream_create(CUcontext context, unsigned flags, int priority);
void stream_free(CUstream stream);
bool stream_is_legacy(CUstream stream);
bool stream_is_blocking(CUstream stream);

/* Replaces a default-stream handle with the stream it means in the current call. */
CUresult stream_resolve(CUstream *stream);
/* The same, and refuses a stream that cannot take work because of a capture. */
CUresult stream_resolve_for_work(CUstream *stream);
/* The same, for work that cannot be captured. */
CUresult stream_resolve_uncaptured(CUstream *stream);
/* The same, for a call that waits or polls, which is also potentially unsafe during a capture. */
CUresult stream_resolve_for_wait(CUstream *stream);

/* Makes `task` follow all that new work in the stream must follow. */
void stream_order(CUstream stream, struct task *task);
/* Queues `task` as the stream's tail, and takes over the caller's reference. */
void stream_enqueue(CUstream stream, struct task *task);
/* Queues or captures `operation`, and takes over the caller's reference. */
CUresult stream_submit(CUstream stream, struct operation *operation);

/* Counts as a synchronisation, and drops the API lock meanwhile. */
CUresult stream_synchronise(CUstream stream);
