/* report/judge/intake.h: what an operation takes in from those before it: their rounding noise, and
 * the differences that it really reads. */
#pragma once

#include "report/judge/marks.h"

struct intake {
    struct circumstances circumstances;
    struct link *links; /* for the caller to free */
    uint32_t link_count;
};

struct intake intake_gather(const struct pair *pair, const struct marks *marks, struct trail *trail,
                            const struct noise_history *history, struct tolerance tolerance);
