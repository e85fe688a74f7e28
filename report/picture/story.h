/* report/picture/story.h: what the pictures are of. */
#pragma once

#include "report/judge/ruling.h"

struct story {
    const struct ruling *ruling;
    bool of_probes; /* its "eager" run is a replay run, and its "replay" the same without probes */
};
