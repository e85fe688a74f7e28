/* report/read/contention.h: changes that an operation's probes saw, but that work running at the
 * same time may have made: another launch, an unordered node, or an upload on another stream. */
#pragma once

#include "report/read/run.h"

/* Sets each sighting's `contested` and `foreign_from`. It needs each site's `steady`. */
void contention_mark(struct run *run);
