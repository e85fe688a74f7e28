/* report/judge/survival.h: decides which differences count. One survives if the host reads it, or
 * if it is in floats that are read and never agree again. */
#pragma once

#include "report/judge/turn.h"

/* How a difference came to count. */
enum consequence {
    CONSEQUENCE_HOST_READ,
    CONSEQUENCE_CHOSEN_FROM, /* integers were made from it, which happened to agree */
    CONSEQUENCE_NEVER_HEALED,
    CONSEQUENCE_DRIFTED,         /* it was slight, and grew further than rounding goes */
    CONSEQUENCE_INEXACT,         /* it is slight, but two eager runs have none at all */
    CONSEQUENCE_SCALED,          /* it is slight, but just what an argument's two values give */
    CONSEQUENCE_BURIED,          /* in the rounding noise of what was made from it */
    CONSEQUENCE_SHARED,          /* it was left where another process reads it */
    CONSEQUENCE_UNLIKE_OWN_PASS, /* a direct pass of the same run gave something else */
};

struct survivor {
    uint32_t root; /* NO_DIFFERENCE if there is none */
    uint32_t end_op;
    enum consequence consequence;
};

struct survival {
    struct runs runs;
    struct trail trail;
    struct survivor survivor;
    struct survivor doubtful;    /* the first that reached the host but may be harmless */
    uint32_t end_of_whole_steps; /* in a run that was cut, a difference may yet have healed */
};

struct survival survival_begin(struct runs runs);

/* For each turn in order: first what became of the differences that it read, and then each output,
 * which gives its difference, or NO_DIFFERENCE. */
void survival_settle_inputs(struct survival *survival, struct turn *turn);
uint32_t survival_note_compared(struct survival *survival, const struct turn *turn,
                                uint32_t region);
uint32_t survival_add_difference(struct survival *survival, const struct turn *turn,
                                 uint32_t region, enum difference_kind kind);

/* For a float output that agrees, but not bit for bit: notes in `noise` where it came from. */
void survival_trace_noise(struct survival *survival, const struct turn *turn, uint32_t region,
                          struct noise *noise);

/* After the last turn, or the one that found a survivor. */
void survival_finish(struct survival *survival);
