/* report/judge/exactness.h: where two eager runs leave rounding no excuse. */
#pragma once

#include "report/judge/turn.h"

/* Whether the replay must give this output bit for bit: two eager runs did, and it has the same
 * launch on the same inputs. */
bool must_be_exact(const struct turn *turn, uint32_t region);
