/* report/judge/padding.h: where an eager element lies in the replay's region, which may be padded
 * at its end, along any axis, or inside an axis that two were flattened into. */
#pragma once

#include "report/judge/pair.h"

/* False if the replay's region has no such element. */
bool replay_offset_of(const struct run *eager_run, const struct region *eager,
                      const struct region *replay, uint64_t offset, uint64_t *replay_offset);

/* A product of [batch, length, width] with a matrix is allocated as [batch * length, ...], and only
 * its input shows the padding. Gives the grouping that an input suggests for this output, if any.
 */
struct grouping grouping_from_inputs(const struct pair *pair, uint32_t output);
