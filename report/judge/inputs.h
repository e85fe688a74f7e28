/* report/judge/inputs.h: whether the first wrong operation was given the same inputs in both runs,
 * and if not, who last wrote the bytes that differ. */
#pragma once

#include "report/judge/trail.h"

/* In rising order of what they explain. */
enum inputs_state {
    INPUTS_NONE, /* it reads no memory that either run wrote */
    INPUTS_EQUAL,
    INPUTS_ROUNDED,          /* equal up to rounding */
    INPUTS_UNCHECKED,        /* equal where they were checked */
    INPUTS_DIFFER_ELSEWHERE, /* only in parts that the eager run's steps never wrote */
    INPUTS_DIFFER,
    INPUTS_STATE_COUNT
};

struct writer {
    const struct op *op; /* NULL if nothing on record wrote the bytes */
    bool seen;           /* else it is only the last kernel that could have */
    bool contested;      /* other work ran at the same time, and may have written them */
};

struct inputs {
    enum inputs_state state;
    bool near_tie; /* rounding in them can explain an integer output that differs */

    bool padded; /* one of them is larger in the replay */

    /* Of the input that differs most tellingly. */
    const struct region *region;
    const struct region *replay_region;
    struct comparison comparison;
    bool in_place;
    struct writer eager_writer;
    struct writer replay_writer;
};

struct inputs inputs_explain(struct runs runs, const struct difference *root);
