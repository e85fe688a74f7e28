/* report/read/skim.h: passes over the records that one operation can do without, unparsed. It knows
 * them by the shim's own layout, so a report that was saved another way is simply read in full. */
#pragma once

#include "report/read/decode.h"

struct skim {
    uint64_t wanted;       /* an operation's id */
    uint32_t examples;     /* so many of each kernel's first launches that changed something stay */
    uint64_t skipped;      /* operations before the wanted one */
    bool skips_launch;     /* the `ran` records that follow belong to a replay that was skipped */
    struct index_map kept; /* the examples so far, by kernel */
};

/* For a visitor whose closure is a decoder with a skim. */
bool skim_skips(const char *text, size_t length, void *closure);
