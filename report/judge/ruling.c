#include "report/judge/ruling.h"

#include <stdlib.h>

#include "report/judge/peers.h"
#include "report/judge/roster.h"
#include "report/read/alloc.h"

struct ruling rule_on_reports(struct runs runs, struct tolerance tolerance)
{
    struct ruling ruling = {0};

    *APPEND(ruling.verdicts, ruling.count) = judge(runs, tolerance);
    ruling.outcome = ruling.verdicts[0].outcome;
    return ruling;
}

/* What it shows alone still stands. */
static struct verdict judge_unpaired(struct run *run, const struct folder *other,
                                     struct tolerance tolerance)
{
    struct verdict verdict = judge((struct runs){run, run}, tolerance);

    if (verdict.outcome == OUTCOME_MATCH || verdict.outcome == OUTCOME_INCONCLUSIVE)
        verdict_give_up(
            &verdict,
            (struct obstacle){
                must_format("%s has no counterpart in %s", run->path, other->path),
                must_format("record both runs with the same ranks and devices, each into a folder "
                            "of its own"),
            });
    return verdict;
}

static uint64_t first_step(const struct verdict *verdict)
{
    if (verdict->graph_hazards.finding_count)
        return verdict->graph_hazards.items[0].step;
    return verdict->hazard_count ? verdict->hazards[0].violation->by.step : 0;
}

static bool leads(const struct verdict *a, const struct verdict *b)
{
    static const int gravity[OUTCOME_COUNT] = {
        [OUTCOME_INCONCLUSIVE] = 1, [OUTCOME_HAZARD] = 2, [OUTCOME_DIVERGED] = 3};

    if (a->outcome != b->outcome)
        return gravity[a->outcome] > gravity[b->outcome];
    if (a->outcome == OUTCOME_DIVERGED)
        return peers_went_wrong_sooner(a, b);
    if (a->outcome == OUTCOME_INCONCLUSIVE)
        return b->finding.from_peer && !a->finding.from_peer;
    return first_step(a) < first_step(b);
}

static int by_rank(const void *left, const void *right)
{
    const struct run *a = ((const struct verdict *)left)->runs.replay;
    const struct run *b = ((const struct verdict *)right)->runs.replay;
    int order = order_of(a->process.rank, b->process.rank);

    order = order ? order : order_of(a->gpu.ordinal, b->gpu.ordinal);
    return order ? order : strcmp(a->path, b->path);
}

static void note_skipped(struct ruling *ruling, const struct folder *folder)
{
    if (folder && folder->skipped)
        *APPEND(ruling->notes, ruling->note_count) =
            must_format("%s is not a report, and was left out", folder->skipped);
}

char *rule_on_folders(struct folder *eager, struct folder *replay, struct tolerance tolerance,
                      struct ruling *ruling)
{
    struct roster roster;
    char *problem = roster_draw_up(eager, replay, &roster);

    *ruling = (struct ruling){.of_folders = true};
    for (uint32_t i = 0; !problem && i < roster.count; i++) {
        struct runs runs = roster.pairs[i];

        *APPEND(ruling->verdicts, ruling->count) =
            !runs.eager    ? judge_unpaired(runs.replay, eager, tolerance)
            : !runs.replay ? judge_unpaired(runs.eager, replay, tolerance)
                           : judge(runs, tolerance);
    }
    free(roster.pairs);
    if (!ruling->count)
        return problem;
    qsort(ruling->verdicts, ruling->count, sizeof *ruling->verdicts, by_rank);
    peers_trace(ruling->verdicts, ruling->count);
    for (uint32_t i = 1; i < ruling->count; i++)
        if (leads(&ruling->verdicts[i], &ruling->verdicts[ruling->lead]))
            ruling->lead = i;
    ruling->outcome = ruling->verdicts[ruling->lead].outcome;
    note_skipped(ruling, eager);
    note_skipped(ruling, replay);
    return NULL;
}

void ruling_free(struct ruling *ruling)
{
    for (uint32_t i = 0; i < ruling->count; i++)
        verdict_free(&ruling->verdicts[i]);
    for (uint32_t i = 0; i < ruling->note_count; i++)
        free(ruling->notes[i]);
    free(ruling->verdicts);
    free(ruling->notes);
}
