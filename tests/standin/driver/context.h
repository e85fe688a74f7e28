/* tests/standin/driver/context.h: contexts, and each thread's stack of them.
 *
 * Ownership: a context owns its streams, events, modules and allocations. The structure itself is
 * never freed, because an ended context can stay current to a thread. */
#pragma once

#include "object.h"
#include "support.h"

#include <cuda.h>

struct task;

enum { MAX_PEERS = 8 };

struct CUctx_st {
    struct object object;
    CUdevice device;
    bool active;
    unsigned attachments;
    _Atomic uint64_t peer_ids[MAX_PEERS]; /* of contexts whose memory it reaches; 0 if unused */
    struct task *barrier;                 /* that even a new stream follows */
    unsigned flags;
    size_t limits[CU_LIMIT_MAX];
    CUstream legacy_stream;
    ARRAY(CUstream) streams;
    ARRAY(CUevent) events;
    ARRAY(CUmodule) modules;
};

/* NULL if the thread has none. */
CUcontext context_current(void);
/* The active context that `handle` names; NULL names the current one. */
CUresult context_resolve(CUcontext handle, CUcontext *out);

/* Whether its kernels reach memory that `owner` allocated. Needs no lock. */
bool context_reaches(CUcontext context, CUcontext owner);

/* Makes `task` follow all the context's work. */
void context_order(CUcontext context, struct task *task);
/* Makes all the context's later work follow `task`. */
void context_hold(CUcontext context, struct task *task);
/* Waits for all the context's work, and returns the sticky error. Drops the API lock meanwhile. */
CUresult context_drain(CUcontext context);
/* The same, counted as a synchronisation. */
CUresult context_synchronise(CUcontext context);
