/* report/judge/parallel.h: a loop whose turns do not depend on each other, on several threads. */
#pragma once

#include <stdint.h>

/* Calls `turn` for each index below `count`, and returns when all are done. A thread gets at least
 * `least_share` of them. `turn` must not allocate: only the caller can handle a failure. */
void parallel_for(uint64_t count, uint64_t least_share,
                  void (*turn)(uint64_t index, const void *closure), const void *closure);
