/* report/picture/timeline.h: the runs of a ruling as a Perfetto trace. */
#pragma once

#include <stdio.h>

#include "report/picture/story.h"

void timeline_write(struct story story, FILE *out);
