/* kernels/checker.cu: the kernels of a program's own phase checker. */
#include "kernels/phase.cuh"

KERNEL void phaseshim_checker_update(struct checker_update params)
{
    auto *state = (struct phase_state *)params.state;
    struct phase_update update = {state, (struct phase_log *)params.log, params.tag, params.moment,
                                  params.traps != 0};

    if (params.moment.in_graph)
        update.moment = state->launch;
    phase_assert(update, [&](int32_t) { return phase_move{1, params.expected, params.next}; });
}

KERNEL void phaseshim_checker_reset(struct checker_update params)
{
    ((struct phase_state *)params.state)->word = (uint32_t)params.next;
}

KERNEL void phaseshim_checker_enable(struct checker_update params)
{
    auto *state = (struct phase_state *)params.state;

    state->word = (uint32_t)params.next;
    state->muted = false;
}
