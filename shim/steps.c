#include "shim/steps.h"

#include "shim/settings.h"

struct step_counter steps = {.step = 1};
uint32_t replays;

uint64_t steps_advance(struct step_counter *counter, const struct work *work)
{
    if (counter->ended && work->op.kind != OP_DOWNLOAD)
        *counter = (struct step_counter){counter->step + 1, false};
    counter->ended |= work_ends_step(work);
    return counter->step;
}

bool step_is_probed(uint64_t step)
{
    return settings.level >= LEVEL_DIGEST && step >= settings.first_step &&
           step <= settings.last_step && (step - settings.first_step) % settings.every == 0;
}
