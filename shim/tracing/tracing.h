/* shim/tracing/tracing.h: what the rest of the shim asks of CUPTI. Without it, each id is 0 and the
 * other calls do nothing. Call without the recorder's lock. */
#pragma once

#include "shim/core.h"

extern const struct tracing_link tracing_link;

/* Opens the library, once the recording runs. The preload then says whether the slot is free. */
void tracing_start(int driver_version);

/* Of the program's call that this thread has just made to the driver. */
uint32_t tracing_correlation(void);

uint64_t tracing_node_id(CUgraphNode node);

bool tracing_times_kernels(void);

/* Whether this thread is in a CUPTI callback, where it must not call the driver. */
bool tracing_in_callback(void);
