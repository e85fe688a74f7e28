/* report/picture/schedule.h: where each operation goes on a timeline. */
#pragma once

#include "report/judge/pair.h"

struct slot {
    struct span time; /* in nanoseconds */
    bool is_point;    /* it has no time in a run that has, and is put after the one before it */
};

struct schedule {
    struct slot *slots; /* by operation, for the caller to free */
    bool is_timed;      /* by CUPTI; else each operation takes a microsecond, in order */
};

/* Where neither run has times, partners share a slot as far as their order allows. `eager` is left
 * empty for a run alone. */
void schedule_runs(struct runs runs, struct schedule *eager, struct schedule *replay);
