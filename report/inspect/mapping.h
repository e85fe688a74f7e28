/* report/inspect/mapping.h: which operation of the replay run stands for which eager one, tensor by
 * tensor. It is the verdict's own alignment. */
#pragma once

#include "report/inspect/subject.h"
#include "report/judge/compare.h"

struct subjects {
    struct subject *eager;
    struct subject *replay;
};

struct match {
    int eager; /* its number in its role, or -1 if only the other run has it */
    int replay;
    const struct region *region; /* the eager one */
    /* With no tolerance, so `wrong` counts the elements that differ at all. */
    struct comparison comparison;
};

struct matches {
    struct match items[2 * MAX_REGIONS];
    uint32_t count;
};

/* Sets every operation's partner, anew. */
void mapping_align(struct subjects subjects);

/* For an eager operation that has a partner. Outputs are compared where the eager run wrote. */
void mapping_match(struct subjects subjects, const struct op *eager, enum role role,
                   struct matches *matches);

/* "equal", "differ" or "unchecked". */
const char *match_result(const struct match *match);

static inline const struct op *partner_in(const struct subject *other, const struct op *op)
{
    return op->partner == NO_OP ? NULL : &other->run.ops[op->partner];
}
