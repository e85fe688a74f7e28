/* report/judge/ties.h: choices, such as sampled tokens, that rounding alone made different. */
#pragma once

#include "report/judge/verdict.h"

/* Whether a kernel chose differently from inputs that differ only by rounding. */
bool device_broke_tie(struct runs runs, const struct finding *finding);

/* For an upload of other indices: the copy to the host, equal up to rounding, that they can have
 * been chosen from; or NULL. */
const struct op *host_broke_tie(struct runs runs, const struct finding *finding);
