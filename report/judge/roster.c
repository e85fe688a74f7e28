#include "report/judge/roster.h"

#include <stdlib.h>

#include "report/read/alloc.h"

/* What must be equal besides the rank. */
enum { SAME_DEVICE = 1, SAME_UUID = 2, SAME_COMMAND = 4 };

struct side {
    struct folder *folder;
    bool *paired;
};

static bool are_alike(const struct run *a, const struct run *b, unsigned marks)
{
    return a->process.rank == b->process.rank &&
           (!(marks & SAME_DEVICE) || a->gpu.ordinal == b->gpu.ordinal) &&
           (!(marks & SAME_UUID) || strcmp(a->gpu.uuid, b->gpu.uuid) == 0) &&
           (!(marks & SAME_COMMAND) || strcmp(a->process.command, b->process.command) == 0);
}

/* Counts the unpaired processes that are like `run`, and gives the one that started first. */
static uint32_t count_alike(struct side side, const struct run *run, unsigned marks,
                            uint32_t *first)
{
    uint32_t count = 0;

    for (uint32_t i = side.folder->run_count; i-- > 0;)
        if (!side.paired[i] && are_alike(&side.folder->runs[i], run, marks)) {
            *first = i;
            count++;
        }
    return count;
}

static void pair_alike(struct roster *roster, struct side eager, struct side replay, unsigned marks,
                       bool by_order)
{
    for (uint32_t e = 0; e < eager.folder->run_count; e++) {
        struct run *run = &eager.folder->runs[e];
        uint32_t r = 0;

        if (eager.paired[e] || (!by_order && count_alike(eager, run, marks, &r) > 1))
            continue;
        uint32_t candidates = count_alike(replay, run, marks, &r);

        if (candidates == 0 || (candidates > 1 && !by_order))
            continue;
        eager.paired[e] = replay.paired[r] = true;
        *APPEND(roster->pairs, roster->count) = (struct runs){run, &replay.folder->runs[r]};
    }
}

/* Ranks may come from commands of their own, but two commands for one place are two runs. */
static char *find_stale(struct side side)
{
    const struct run *runs = side.folder->runs;

    for (uint32_t a = 0; a < side.folder->run_count; a++)
        for (uint32_t b = a + 1; b < side.folder->run_count; b++)
            if (!(side.paired[a] && side.paired[b]) &&
                are_alike(&runs[a], &runs[b], SAME_DEVICE | SAME_UUID) &&
                strcmp(runs[a].process.family, runs[b].process.family) != 0)
                return must_format("%s and %s are both of rank %u on device %u, but of different "
                                   "runs; remove the stale one",
                                   runs[a].path, runs[b].path, runs[a].process.rank,
                                   runs[a].gpu.ordinal);
    return NULL;
}

static void add_unpaired(struct roster *roster, struct side eager, struct side replay)
{
    for (uint32_t i = 0; i < eager.folder->run_count; i++)
        if (!eager.paired[i])
            APPEND(roster->pairs, roster->count)->eager = &eager.folder->runs[i];
    for (uint32_t i = 0; i < replay.folder->run_count; i++)
        if (!replay.paired[i])
            APPEND(roster->pairs, roster->count)->replay = &replay.folder->runs[i];
}

char *roster_draw_up(struct folder *eager, struct folder *replay, struct roster *roster)
{
    *roster = (struct roster){0};
    if (!eager) {
        for (uint32_t i = 0; i < replay->run_count; i++)
            *APPEND(roster->pairs, roster->count) =
                (struct runs){&replay->runs[i], &replay->runs[i]};
        return NULL;
    }
    struct side a = {eager, must_alloc(eager->run_count, sizeof(bool))};
    struct side b = {replay, must_alloc(replay->run_count, sizeof(bool))};

    pair_alike(roster, a, b, SAME_DEVICE | SAME_UUID, false);
    pair_alike(roster, a, b, SAME_DEVICE | SAME_COMMAND, false);
    char *problem = find_stale(a);

    problem = problem ? problem : find_stale(b);
    pair_alike(roster, a, b, SAME_DEVICE | SAME_UUID, true);
    pair_alike(roster, a, b, SAME_DEVICE, true);
    pair_alike(roster, a, b, 0, false);
    add_unpaired(roster, a, b);
    free(a.paired);
    free(b.paired);
    return problem;
}
