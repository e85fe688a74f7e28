#include "report/judge/notes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

void notes_add(struct verdict *verdict, char *note)
{
    *APPEND(verdict->notes, verdict->note_count) = note;
}

static void note_count(struct verdict *verdict, uint64_t count, const char *what)
{
    if (count)
        notes_add(verdict,
                  must_format("%" PRIu64 " output%s %s", count, count == 1 ? "" : "s", what));
}

static void note_harmless_differences(struct verdict *verdict, const struct trail *trail)
{
    uint64_t healed = 0;
    uint64_t unread = 0;
    uint64_t uncertain = 0;

    for (uint32_t i = 0; i < trail->count; i++) {
        const struct difference *difference = &trail->differences[i];

        if (difference->kind == DIFFERENCE_SEEN && difference->comparison.doubt == DOUBT_CONCURRENT)
            uncertain++;
        else if (difference->kind == DIFFERENCE_SEEN &&
                 !differs_at_edges_only(&difference->comparison))
            *(difference->healed ? &healed : &unread) += 1;
    }
    note_count(verdict, healed, "differed, but what was computed from there agrees");
    note_count(verdict, uncertain,
               "differed in bytes that another stream or process may have written");
    note_count(verdict, unread, "differed in bytes that reach no result");
}

static void note_slight_difference(struct verdict *verdict, const struct trail *trail)
{
    for (uint32_t i = 0; i < trail->count; i++) {
        const struct op *op = &verdict->runs.eager->ops[trail->differences[i].op];

        if (trail->differences[i].kind != DIFFERENCE_SLIGHT)
            continue;
        char *name = short_name(op_name(verdict->runs.eager, op));

        notes_add(verdict,
                  must_format("in step %" PRIu64 ", %s gave a slightly different output from equal "
                              "inputs; if it does not use atomics, try --rtol 0",
                              op->step, name));
        free(name);
        return;
    }
}

static void note_longer_download(struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->runs.eager->op_count; i++) {
        const struct op *eager = &verdict->runs.eager->ops[i];
        const struct op *replay =
            eager->partner == NO_OP ? NULL : &verdict->runs.replay->ops[eager->partner];

        if (op_kind(eager) != OP_DOWNLOAD || !replay || !region_count(eager) ||
            !region_count(replay) || op_region(replay, 0)->size <= op_region(eager, 0)->size)
            continue;
        notes_add(
            verdict,
            must_format(
                "in step %" PRIu64 " the replay run read %" PRIu64
                " bytes back, and the eager run %" PRIu64
                "; the rest was taken for padding, which a size frozen at capture also looks like",
                eager->step, op_region(replay, 0)->size, op_region(eager, 0)->size));
        return;
    }
}

static void note_graphs(struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    const char *obstacle = NULL;
    bool concurrent = false;

    for (uint32_t i = 0; i < run->graph_count; i++)
        obstacle = obstacle ? obstacle : run->graphs[i].obstacle;
    for (uint32_t i = 0; i < run->op_count; i++)
        concurrent |= in_graph(&run->ops[i]) && run->ops[i].probed &&
                      run->graphs[run->ops[i].site->graph - 1].concurrent;
    if (!run->replays && run->op_count)
        notes_add(verdict, must_format("%s launches no graph", run->path));
    if (obstacle)
        notes_add(verdict, must_format("a graph ran without probes between its nodes, because %s",
                                       obstacle));
    if (concurrent && verdict->outcome == OUTCOME_MATCH)
        notes_add(verdict, must_format("a graph has nodes that can overlap; probes change that "
                                       "overlap, and can hide a race"));
}

void notes_gather(struct verdict *verdict, const struct examination *examination)
{
    char rounding[128];

    if (verdict->runs.eager->id == verdict->runs.replay->id)
        notes_add(verdict, must_format("both reports are of the same run"));
    note_graphs(verdict);
    if (verdict->outcome != OUTCOME_MATCH)
        return;
    snprintf(
        rounding, sizeof rounding,
        "went past the tolerance through rounding alone, by at most %.2g of the tensor's scale",
        examination->worst_rounding);
    note_count(verdict, examination->rounded_outputs, rounding);
    if (examination->rounded_outputs)
        note_slight_difference(verdict, &examination->survival.trail);
    note_longer_download(verdict);
    note_harmless_differences(verdict, &examination->survival.trail);
    note_count(verdict, examination->digest_outputs, "had to be judged by digests, without values");
    note_count(verdict, examination->inferred_outputs, "had to be judged in an inferred dtype");
}

void note_missed_arming(struct verdict *verdict, const struct run *run)
{
    if (run->scope.arm && !run->scope.arming_count)
        notes_add(verdict, must_format("%s was never armed (PHASESHIM_ARM=%.20s), so none of its "
                                       "kernels was probed",
                                       run->path, run->scope.arm));
}
