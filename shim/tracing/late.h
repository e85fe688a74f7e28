/* shim/tracing/late.h: launches that bypassed the hooks, from the callback that notes one to the
 * next hooked call, where it is recorded and probed. Call without the recorder's lock. */
#pragma once

#include "shim/cuda_api.h"

#include "cupti/events.h"

/* These two touch host memory only. */
void late_note_launch(const struct traced_call *call);

/* The waiting launches on this stream, or on any if it is NULL, will be recorded with no probe.
 * Returns once no other thread is launching one. */
void late_forgo_probes(CUstream stream);

/* For the start of a hook, so that the probes come before whatever the program's call does. */
void late_catch_up(void);
