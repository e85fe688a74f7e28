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
    bool perhaps_unread; /* an earlier launch agreed, though what it overwrote differed */
    bool written_last;   /* it differs within what the eager run wrote to it last */
    struct writer eager_writer;
    struct writer replay_writer;
};

struct inputs inputs_explain(struct runs runs, const struct difference *root);

/* The same for one eager region, and with no writers. Its state is INPUTS_NONE if it is no input.
 */
struct inputs input_explain(const struct pair *pair, uint32_t region,
                            const struct difference *root);

/* Of `width` bytes at `offset` in the reader's region. It goes by address and not by tensor, since
 * the writer may be a stranger that was given the memory. With `past_windows`, a kernel whose
 * probes ended short of the bytes is a suspect too. */
struct writer last_writer(const struct run *run, const struct op *reader, uint32_t index,
                          uint64_t offset, uint32_t width, bool past_windows);

/* Where Linux puts a process's heap, libraries and stacks, which junk in a struct points to. */
static inline bool is_host_address(uint64_t word)
{
    return word >= UINT64_C(0x550000000000) && word < UINT64_C(1) << 48;
}
