/* shim/tracing/own_calls.h: tells the work of probes and phase checkers from the program's. CUPTI
 * reports both, and neither kind of ours passes a hook. */
#pragma once

#include <stdbool.h>

typedef void *entry_finder(const char *name);

/* Gives a finder like `find`, whose entries mark the thread while they run. */
entry_finder *own_calls_finder(entry_finder *find);

bool own_call_is_open(void);
