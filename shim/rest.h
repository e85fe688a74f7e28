/* shim/rest.h: regions that nothing changes, such as weights, drop out of most probed steps.
 *
 * A region rests once PHASESHIM_RECHECK probed steps have found the same content in it. It wakes as
 * soon as an operation that may write it is issued, or a recheck finds that it has changed. A wrong
 * guess costs coverage alone: what rests is recorded as not seen. */
#pragma once

#include "shim/work.h"

/* Smaller regions cost a probe next to nothing. */
enum { RESTS_FROM = 64 << 10 };

/* For the drain thread, with what the probes saw of an operation. Call without the lock. */
void rest_observe(const struct work *work, const struct observation *observations, uint64_t step);

/* All that follow need the recorder's lock. */

void rest_wake_outputs(const struct work *work, uint64_t step);
bool rest_covers(const struct work *work, const struct region *region);

/* Rises whenever rest_covers may give another answer. */
uint64_t rest_epoch(void);
