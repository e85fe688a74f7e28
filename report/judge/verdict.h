/* report/judge/verdict.h: the answer, as data for the renderers. It borrows from the runs. */
#pragma once

#include "report/judge/examine.h"
#include "report/judge/inputs.h"

enum outcome { OUTCOME_MATCH, OUTCOME_DIVERGED, OUTCOME_INCONCLUSIVE, OUTCOME_COUNT };

struct finding {
    const struct op *eager;
    const struct op *replay;
    const struct region *region; /* the eager one */
    struct comparison comparison;
    struct inputs inputs;
    enum consequence consequence;
    uint64_t consequence_step;
    char *advice;
};

/* Why the runs can be called neither the same nor different, and what to do about it. */
struct obstacle {
    char *reason;
    char *advice;
};

/* Operations of the replay run, up to the verdict. Unpaired ones are direct: warm-ups and copies.
 */
struct coverage {
    uint64_t compared;
    uint64_t partly;
    uint64_t unchecked;
    uint64_t unpaired;
};

struct verdict {
    enum outcome outcome;
    struct runs runs;
    struct finding finding;   /* if diverged */
    struct obstacle obstacle; /* if inconclusive */
    struct coverage coverage;
    uint64_t elements;
    uint64_t steps;
    const struct op
        *largest_op; /* of the replay run; NULL if all that agrees is bit for bit equal */
    struct comparison largest;
    char **notes;
    uint32_t note_count;
};

struct verdict judge(struct runs runs, struct tolerance tolerance);
void verdict_free(struct verdict *verdict);
