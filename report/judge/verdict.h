/* report/judge/verdict.h: the answer, as data for the renderers. It borrows from the runs. */
#pragma once

#include "report/cause/label.h"
#include "report/hazard/hazard.h"
#include "report/judge/examine.h"
#include "report/judge/inputs.h"
#include "report/judge/nearness.h"

enum outcome {
    OUTCOME_MATCH,
    OUTCOME_DIVERGED,
    OUTCOME_HAZARD,
    OUTCOME_INCONCLUSIVE,
    OUTCOME_COUNT
};

struct finding {
    const struct op *eager;
    const struct op *replay;
    const struct region *region; /* the eager one */
    const struct region *replay_region;
    struct path path;
    struct comparison comparison;
    struct inputs inputs;
    enum consequence consequence;
    uint64_t consequence_step;
    bool uncertain; /* another stream or process may have written the wrong bytes */
    bool from_peer; /* it takes data from other processes, and its own inputs do not explain it */
    bool explained_by_peer; /* one of which went wrong no later */
    enum cause cause;
    uint32_t also_possible;            /* a bit for each other cause that fits */
    struct writer origin;              /* the operation to blame, if that is another one */
    bool origin_is_eager;              /* it is the eager run's, and the replay run lacks it */
    char *evidence;                    /* NULL if the cause is unknown */
    const struct launch *graph_launch; /* of the graph that does not fit, for a frozen shape */
    char *advice;
};

struct hazard {
    const struct run *run;
    const struct violation *violation;
    const char *advice;
    uint64_t moment; /* rises with time, within a run */
};

struct unmatched_rule {
    const struct machine *machine;
    const struct transition *transition;
    const char *nearest[NEAREST_NAMES];
    uint32_t nearest_count;
    bool only_before_armed; /* it fits a kernel, which did not run after the machine was armed */
    bool range_was_empty;   /* it fits a range that held no launch of its own */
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
    uint64_t bypassed; /* calls of either run that passed no hook */
};

/* Work that CUPTI saw and the shim did not record is unchecked. */
void coverage_add_bypasses(struct coverage *coverage, const struct run *run);

struct verdict {
    enum outcome outcome;
    struct runs runs;
    struct finding finding;  /* if diverged: the first bug */
    struct finding *further; /* later ones that do not follow from it or from each other */
    uint32_t further_count;
    struct obstacle obstacle; /* if inconclusive */
    bool given_other_work;    /* that is why it is inconclusive */
    struct trail trail;       /* kept if the process shares memory */
    struct hazard *hazards;   /* the replay run's in order, and then the eager run's */
    uint32_t hazard_count;
    struct graph_hazards graph_hazards; /* the replay run's */
    uint64_t violations;                /* with those that were only counted */
    struct unmatched_rule *unmatched;
    uint32_t unmatched_count;
    uint32_t machines_checked;
    uint32_t idle_checkers;
    uint32_t replays_compared; /* of a run alone, with its own direct passes */
    bool replays_differ;       /* from such a pass, with no evidence of a bug */
    struct coverage coverage;
    struct reading *readings; /* by operation of the replay run; NULL if none was examined */
    uint64_t elements;
    uint64_t steps;
    const struct op
        *largest_op; /* of the replay run; NULL if all that agrees is bit for bit equal */
    struct comparison largest;
    char **notes;
    uint32_t note_count;
};

static inline uint32_t finding_count(const struct verdict *verdict)
{
    return verdict->outcome == OUTCOME_DIVERGED ? 1 + verdict->further_count : 0;
}

static inline const struct finding *nth_finding(const struct verdict *verdict, uint32_t n)
{
    return n ? &verdict->further[n - 1] : &verdict->finding;
}

/* Both runs are the same one to judge a report alone. */
struct verdict judge(struct runs runs, struct tolerance tolerance);
void verdict_free(struct verdict *verdict);

/* Makes it inconclusive, or a hazard if it has violations. Takes over `obstacle`. */
void verdict_give_up(struct verdict *verdict, struct obstacle obstacle);

/* Makes it diverged, where a difference of its trail that a peer suffered from began; or
 * inconclusive, if no graph can have caused that. */
void verdict_blame_offer(struct verdict *verdict, uint32_t offer);

/* All of a finding that the difference itself says. */
struct finding finding_at(struct runs runs, const struct difference *root);

/* The same with what became of it. */
struct finding finding_for(struct runs runs, const struct trail *trail, struct survivor survivor);
void finding_free(struct finding *finding);

static inline bool is_overlap(const struct violation *violation)
{
    return violation->bytes.begin < violation->bytes.end;
}
