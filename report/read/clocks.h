/* report/read/clocks.h: which launches were on the device at the same time. */
#pragma once

#include "report/read/run.h"

/* Calls `visit` for each launch that entered while others were running, in the order of their
 * entries. Those are indices into the run's `launches`, in no order. */
void clocks_sweep(const struct run *run,
                  void (*visit)(uint32_t entering, const uint32_t *running, uint32_t running_count,
                                void *closure),
                  void *closure);

/* Sets each launch's `overlapped`. */
void clocks_mark_overlaps(struct run *run);
