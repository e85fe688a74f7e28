/* report/judge/omissions.h: signs that a replay did less than the direct pass that it is paired
 * with, although their common kernels agree. A program may mean that, so they only prevent a match.
 */
#pragma once

#include "report/judge/compare.h"

/* A kernel or memset that every direct pass has on the memory of the graph's kernels, and that
 * neither the launch nor the operations around it have. NULL if there is none. */
const struct op *omitted_step(const struct run *run, struct stretch pass,
                              const struct launch *launch);

/* The first copy to the host of the launch's results, if it differs from that of the pass's. */
const struct op *differing_download(struct run *run, struct stretch pass,
                                    const struct launch *launch, struct tolerance tolerance);
