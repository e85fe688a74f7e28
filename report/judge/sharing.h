/* report/judge/sharing.h: memory that other processes read and write too. */
#pragma once

#include "report/judge/trail.h"

bool region_is_shared(const struct pair *pair, uint32_t region);

/* Whether the operation is given shared memory: directly, or by a table of pointers. */
bool reaches_shared_memory(const struct run *run, const struct op *op);

/* Whether the operation changed no other region, and a kernel has to write something. */
bool is_sole_output(const struct pair *pair, uint32_t region);

/* Whether a difference in a shared region is this operation's own. A peer's flags and data arrive
 * when they will, so they seldom show as the same change to the same operation in both runs. */
bool is_own_shared_write(const struct pair *pair, uint32_t region,
                         const struct comparison *comparison);

/* Whether it is in shared integers that a peer may have advanced. */
bool is_peers_flag(struct runs runs, const struct difference *difference);
