/* report/judge/excuses.h: why a difference that was found may be no bug. */
#pragma once

#include "report/judge/verdict.h"

/* A difference that no graph can have caused is no finding. `reason` is NULL if there is no excuse.
 * `unseen`: the wrong bytes came to the host from work that no probe saw. */
struct obstacle find_excuse(struct runs runs, const struct finding *finding, bool unseen);

/* Why a difference that is in doubt decides nothing. */
struct obstacle doubt_obstacle(struct runs runs, const struct finding *finding);

/* The reason why the graph that made the wrong bytes holds no probes, or NULL. */
const char *probing_obstacle(struct runs runs, const struct finding *finding);

/* Whether the excuse is a choice that rounding flipped, on the device or on the host. */
bool parted_by_rounding(struct runs runs, const struct finding *finding);

/* "scale (from model.py line 8 in forward)", for the caller to free. */
char *operation_in_sentence(const struct run *run, const struct op *op);
