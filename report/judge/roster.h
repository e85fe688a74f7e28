/* report/judge/roster.h: which process of the eager run is which of the replay run. */
#pragma once

#include "report/judge/pair.h"
#include "report/read/folder.h"

struct roster {
    struct runs
        *pairs; /* for the caller to free; a run is NULL where the other has no counterpart */
    uint32_t count;
};

/* Without `eager`, each process is paired with itself. On failure gives a sentence to free. */
char *roster_draw_up(struct folder *eager, struct folder *replay, struct roster *roster);
