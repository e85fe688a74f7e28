/* report/judge/pair.h: an eager operation and its partner, with their regions matched up. */
#pragma once

#include "report/read/run.h"

enum { NO_REGION = -1 };

struct runs {
    struct run *eager;
    struct run *replay;
};

/* With one report, a run's direct passes stand for the eager run. */
static inline bool is_alone(struct runs runs)
{
    return runs.eager == runs.replay;
}

struct pair {
    struct runs runs;
    const struct op *eager;
    const struct op *replay; /* NULL where the eager operation has no partner */
    bool same_kernel;
    /* By eager region: its counterpart, and how many of its bytes precede the next pointer. */
    int counterpart[MAX_REGIONS];
    uint64_t limit[MAX_REGIONS];
};

void pair_open(struct runs runs, uint32_t eager_op, struct pair *pair);

/* The step of an operation of either run. Warm-ups may read back too, and so add steps to the
 * replay run alone; partners go by the eager run's count. */
uint64_t step_of(struct runs runs, const struct op *op);

bool same_operation(struct runs runs, const struct op *eager, const struct op *replay);

/* Whether both runs pass this region's pointer in every launch of the kernel. */
bool pair_is_steady(const struct pair *pair, uint32_t region);

/* Whether partners last wrote this eager region and this replay region. */
bool pair_written_by_partners(const struct pair *pair, uint32_t e, uint32_t r);

/* The same kernel with the same grid sums in the same order. */
bool pair_launched_alike(const struct pair *pair);
