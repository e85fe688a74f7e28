#include "shim/steps.h"

struct step_counter steps = {.step = 1};
uint32_t replays;

uint64_t steps_advance(struct step_counter *counter, const struct work *work)
{
    if (counter->ended && work->op.kind != OP_DOWNLOAD)
        *counter = (struct step_counter){counter->step + 1, false};
    counter->ended |= work_ends_step(work);
    return counter->step;
}
