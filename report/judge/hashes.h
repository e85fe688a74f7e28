/* report/judge/hashes.h: what can be said with no values file. The report itself holds a hash of
 * each output, which shows that two are the same, but not how far apart they are. */
#pragma once

#include "report/judge/pair.h"
#include "report/judge/verdict.h"

static inline bool lacks_values(struct runs runs)
{
    return runs.eager->values_problem || runs.replay->values_problem;
}

/* Whether both are known to have left the same bytes in a region that has a counterpart. */
bool hashes_agree(const struct pair *pair, uint32_t region);

/* For aligned runs that lack values. It has no reason if every output is the same by its hash. */
struct obstacle gap_in_hashes(struct runs runs);

/* What was not checked, for the caller to free. */
char *cost_of_missing_values(struct runs runs);
