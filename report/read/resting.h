/* report/read/resting.h: no probe looks at a region while it rests, and the likeliest content is
 * the last that was seen. With it, a long run is judged and explained as a short one would be. */
#pragma once

#include "report/read/run.h"

/* Gives each resting region that content as its `before`, unless something wrote there since.
 * Needs the writers. */
void resting_recall(struct run *run);

bool has_resting_input(const struct op *op);
