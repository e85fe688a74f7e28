/* shim/tracing/bypass.h: driver calls that CUPTI saw and no hook did. Both functions run inside a
 * callback, and touch host memory only. */
#pragma once

#include "shim/cuda_api.h"

#include "cupti/events.h"

void bypass_begins(const struct traced_call *call);
void bypass_ends(const struct traced_call *call);
