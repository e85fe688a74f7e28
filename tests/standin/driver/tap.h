/* tests/standin/driver/tap.h: tells an attached tool what the driver does. */
#pragma once

#include "operation.h"
#include "tool.h"

/* Every export runs between these two, without the API lock. The second returns `result`. */
struct tapped_call tap_call_begins(const char *symbol, const void *params, size_t params_size);
CUresult tap_call_ends(struct tapped_call *call, CUresult result);

/* Of the call that this thread is in. */
uint32_t tap_correlation(void);

/* These need the API lock. */
void tap_module_loaded(CUmodule module);
void tap_node(enum node_event event, CUgraphNode node, CUgraphNode original);
void *tap_kernel_queued(const struct operation *operation, CUgraphNode node);
void tap_kernel_runs(void *trace, bool has_ended);
