/* cupti/activity.h: kernels' device times, from CUPTI's activity records. */
#pragma once

#include "cupti/events.h"
#include "cupti/library.h"

CUptiResult activity_start(const struct cupti_listener *listener);

/* Takes all its buffers back first, or the next client would be handed them. */
void activity_stop(void);

/* Makes no call to CUPTI, now or later. Buffers that still come back are only freed. */
void activity_abandon(void);
