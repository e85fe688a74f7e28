/* report/picture/timeline.h: the runs of a ruling as a Perfetto trace. */
#pragma once

#include <stdio.h>

#include "report/judge/ruling.h"

void timeline_write(const struct ruling *ruling, FILE *out);
