/* shim/steps.h: counts steps. A step ends at its anchor; copies to the
 * host that follow at once still belong to it, and any other operation begins the next. */
#pragma once

#include "shim/work.h"

struct step_counter {
    uint64_t step;
    bool ended;
};

/* The step of `work`, which is the next operation. */
uint64_t steps_advance(struct step_counter *counter, const struct work *work);

/* The process's own counts of steps, from 1, and of graph launches. Both need the recorder's lock.
 */
extern struct step_counter steps;
extern uint32_t replays;
