/* report/judge/trail.h: the differences found so far, and which earlier ones each came from. */
#pragma once

#include "report/judge/compare.h"
#include "report/read/index_map.h"

#define NO_DIFFERENCE UINT32_MAX

enum difference_kind {
    DIFFERENCE_SEEN,
    DIFFERENCE_SLIGHT,    /* within the allowance, but the same launch on the same inputs gave it */
    DIFFERENCE_SUSPECTED, /* uploads that could not be compared */
    DIFFERENCE_RELAYED,   /* the unseen output of an operation that read a difference */
};

struct difference {
    enum difference_kind kind;
    uint32_t op; /* in the eager run */
    uint32_t region;
    int counterpart;
    struct comparison comparison;
    struct circumstances circumstances;
    uint64_t habit; /* the same for this output in every step */
    uint32_t first_source;
    uint32_t source_count;
    bool beside_agreement; /* another float output of its operation agrees, as with scratch */
    bool can_alarm;        /* sure enough to count though the host never reads it */
    bool from_certain;     /* it or one that it can be traced to is beyond doubt */
    bool from_alarming;    /* or can alarm */
    bool offered; /* it is in shared memory, or was given to an operation that reaches some */
    bool read;
    bool healed;   /* it was turned into floats that agree */
    bool absorbed; /* by a reader that was given it in both runs, which stack junk seldom is */
    bool buried;   /* by a reader too noisy to show that it is gone */
    bool unlike_atomics; /* of a slight one: another order of atomic sums would not look like it */
    bool is_jump;        /* from inputs that agree, the same kernel gave far more than noise */
};

/* An operation's tie to an earlier difference in memory that it is given. */
struct link {
    uint32_t difference;
    bool carries;  /* the replay's operation is given the difference too, so blame may follow it */
    bool direct;   /* through a trusted pointer to that very buffer, and not a neighbour's */
    bool consumes; /* and the operation does not merely update another part of the buffer */
};

struct trail {
    struct difference *differences;
    uint32_t count;
    struct link *sources;
    uint32_t source_count;
    struct index_map exact;  /* by habit: nonzero if that output has been bit for bit the same */
    struct index_map agreed; /* by habit: nonzero if that output agreed in some step */
    struct index_map first_of_habit; /* a difference plus 1, or NO_DIFFERENCE if it agreed */
};

/* Call for every output that was compared, with its difference if it has one. */
void trail_note_habit(struct trail *trail, uint64_t habit, uint32_t difference);

/* Makes `healed`, `buried` and `read` hold for what a difference came from as well. */
void trail_spread_back(struct trail *trail);

/* The first difference that `end` can be traced back to. `certain` says whether any on the way is
 * beyond doubt, and `alarming` whether any can alarm. NO_DIFFERENCE if only relays lead there. */
struct root {
    uint32_t difference;
    bool certain;
    bool alarming;
};
struct root trail_find_root(struct trail *trail, const struct run *eager, uint32_t end);

/* The first difference in floats that was read, and by `step` has not turned back into floats that
 * agree. */
uint32_t trail_first_unhealed(struct trail *trail, const struct run *eager, uint64_t step);

/* The first jump that only noise hid, in an output that agrees in other steps. Harmless
 * differences, such as partial sums, do not come and go. */
uint32_t trail_first_buried(struct trail *trail);

void trail_free(struct trail *trail);
