/* report/hazard/hazard.h: what one report shows to be unsafe in its graphs, whatever the values.
 * docs/hazards.md gives each rule. Hazards borrow from their run. */
#pragma once

#include "report/cause/label.h"
#include "report/read/run.h"

enum hazard_kind {
    HAZARD_ESCAPE,
    HAZARD_FREED,
    HAZARD_HOST_BUFFER,
    HAZARD_DESTROYED,
    HAZARD_RACE,
    HAZARD_NOT_FINITE,
    HAZARD_KIND_COUNT
};

/* One origin, with the first node and replay that it puts at risk. */
struct graph_hazard {
    enum hazard_kind kind;
    const struct run *run;
    const struct op *op; /* NULL for an event's node, or if the launch came to nothing */
    const char *name;    /* these four are the operation's, if there is one */
    struct label label;
    uint64_t step;
    uint32_t replay;
    const struct op *origin;       /* the launch that escaped or the other node, or NULL */
    const struct release *release; /* or else what ended the thing that it needs, or NULL */
    struct span bytes;             /* on the device; empty if it is not about any */
    uint32_t replays;              /* how many it holds for */
    uint32_t last_replay;
    const char *doubt; /* why it may be harmless, and so is no finding by itself; or NULL */
    bool is_usual;     /* correct programs often have it, so it is not even a note */
    uint64_t family;   /* the same for those that one line of the program would cause */
    uint32_t alike;    /* how many more of its family are folded into it */
    bool folded;
    char *evidence; /* whole sentences */
    const char *advice;
};

/* The findings come first, in the order in which they happened. */
struct graph_hazards {
    struct graph_hazard *items;
    uint32_t count;
    uint32_t finding_count; /* those with no doubt that are not folded */
};

/* `eager` is NULL for a report alone. The runs need not be aligned. */
struct graph_hazards hazards_find(const struct run *run, const struct run *eager);
void hazards_free(struct graph_hazards *hazards);

/* The hazard that explains why `op` of their run went wrong, or NULL. `bytes` are the addresses in
 * that run of its input that differs, and are empty if none does. It may have a doubt, which the
 * wrong bytes then make less likely. */
const struct graph_hazard *hazard_on(const struct graph_hazards *hazards, const struct op *op,
                                     struct span bytes);

/* Takes a hazard off the findings, since a divergence tells of it. Pointers to them do not last. */
void hazards_withdraw(struct graph_hazards *hazards, const struct graph_hazard *hazard);

enum cause hazard_cause(const struct graph_hazard *hazard);
