/* shim/context.h: what the shim keeps in each CUDA context: the probe kernels and their ring.
 * Call without the recorder's lock. */
#pragma once

#include <stdatomic.h>

#include "shim/memory.h"
#include "shim/ring.h"

/* Never freed, since queued records may outlive the context. */
struct context {
    struct place place;
    uint32_t number; /* from 1 */
    bool has_probes; /* without an image for its device, no kernel of the shim's may be launched */
    CUfunction probe_few;
    CUfunction probe_many;
    CUfunction tell_checker;
    uint64_t phase_logs;  /* of the rules' machines, as the device sees them */
    CUstream idle_stream; /* never given work; querying it tells whether the context has failed */
    struct ring ring;     /* needs the recorder's lock */
    atomic_bool gone;
    struct context *next;
};

bool place_of_thread(struct place *place);

/* NULL unless it is set up and alive. */
struct context *context_find(CUcontext handle);

/* The calling thread's context, set up at first use. NULL if it has none, or if setting it up
 * failed, which stops the recording. */
struct context *context_current(void);

/* The stream's context: the thread's, or another that is set up already. Else NULL. */
struct context *context_of_stream(CUstream stream);

/* Bracket the shim's own work in the context that context_of_stream last gave this thread. */
bool context_enter(const struct context *context);
void context_leave(bool entered);

/* The error that the context now gives to any call, if there is one and it can be asked. */
CUresult context_health(const struct context *context);

/* After the driver has destroyed or reset it. */
void context_forget(CUcontext handle);
