/* report/judge/examine.h: goes through the aligned runs in order, and stops at the first difference
 * that survives: one that the host reads, or in floats that are read and never agree again. */
#pragma once

#include "report/judge/trail.h"

enum check { CHECK_NONE, CHECK_PARTLY, CHECK_FULLY };

/* How a difference came to count. */
enum consequence {
    CONSEQUENCE_HOST_READ,
    CONSEQUENCE_CHOSEN_FROM, /* integers were made from it, which happened to agree */
    CONSEQUENCE_NEVER_HEALED,
    CONSEQUENCE_BURIED, /* in the rounding noise of what was made from it */
};

struct survivor {
    uint32_t root; /* NO_DIFFERENCE if there is none */
    uint32_t end_op;
    enum consequence consequence;
};

/* The largest error in an output that agrees. */
struct largest_error {
    uint32_t op; /* NO_OP while all are bit for bit the same */
    struct comparison comparison;
};

struct examination {
    struct trail trail;
    struct survivor survivor;
    struct survivor doubtful; /* the first that reached the host but may be harmless */
    enum check *checks;       /* by eager operation; of those up to `examined` */
    uint32_t examined;
    struct largest_error largest;
    uint64_t elements;
    uint64_t rounded_outputs;
    double worst_rounding; /* as a scaled error */
    uint64_t digest_outputs;
    uint64_t inferred_outputs;
};

void examine(struct runs runs, struct tolerance tolerance, struct examination *examination);
void examination_free(struct examination *examination);
