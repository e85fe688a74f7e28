/* kernels/phase.cuh: the phase assert. One thread runs it. */
#pragma once

#include "kernels/device.cuh"
#include "kernels/phase.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the driver's name.
extern "C" __attribute__((device)) void __assertfail(const char *message, const char *file,
                                                     unsigned line, const char *function,
                                                     unsigned long character_size);

struct phase_update {
    struct phase_state *state;
    struct phase_log *log;
    uint32_t site;
    struct moment moment;
    bool traps;
};

DEVICE uint64_t nanoseconds()
{
    uint64_t time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

/* A program may end the moment its synchronisation fails, so the host first gets to print the line
 * and write the report. It may be gone or stopped, hence the limit. */
DEVICE void trap_once_acknowledged(struct phase_log *log, uint64_t count)
{
    const uint64_t patience = 5000000000;

    for (uint64_t start = nanoseconds(); acquire_from_host((uint64_t)&log->acknowledged) < count &&
                                         nanoseconds() - start < patience;)
        asm volatile("nanosleep.u32 100000;");
    __assertfail("the phase is the expected one", "phaseshim", 0, "phase assert", 1);
}

/* The host's memory takes no atomics. Whoever stores a count that is already old stores again. */
DEVICE void publish_count(const struct phase_update &update, uint64_t count)
{
    for (uint64_t stored = 0; stored != count;
         count = *(volatile uint64_t *)&update.state->violations) {
        *(volatile uint64_t *)&update.log->count = stored = count;
        fence_system();
    }
}

DEVICE void log_violation(const struct phase_update &update, const struct phase_move &move,
                          uint64_t word)
{
    uint64_t count = count_up(&update.state->violations);

    if (count <= KEPT_VIOLATIONS) {
        struct phase_violation &kept = update.log->kept[count - 1];

        kept.move = move;
        kept.actual = (int32_t)word;
        kept.site = update.site;
        kept.setter = (uint32_t)(word >> 32);
        kept.moment = update.moment;
        kept.set_at = update.state->set_at;
        kept.traps = update.traps;
        release_to_host((uint64_t)&kept.ready, 1);
    }
    publish_count(update, count);
    if (update.traps)
        trap_once_acknowledged(update.log, count);
}

DEVICE bool is_expected(const struct phase_move &move, int32_t phase)
{
    uint32_t index = (uint32_t)phase - (uint32_t)move.lowest;

    return index < 64 && (move.expected >> index & 1);
}

/* `choose` gives the move to make from a phase. The next phase is stored even on a mismatch. */
template <typename Choose>
DEVICE void phase_assert(const struct phase_update &update, Choose choose)
{
    struct phase_state *state = update.state;
    uint64_t found = *(volatile uint64_t *)&state->word;
    uint64_t word;
    struct phase_move move;

    do {
        word = found;
        move = choose((int32_t)word);
        found =
            __nvvm_atom_cas_gen_ll((long long *)&state->word, (long long)word,
                                   (long long)((uint64_t)update.site << 32 | (uint32_t)move.next));
    } while (found != word);
    if (!state->muted && !is_expected(move, (int32_t)word))
        log_violation(update, move, word);
    state->previous_word = word;
    state->set_at = update.moment;
}
