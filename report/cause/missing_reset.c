/* report/cause/missing_reset.c: state is carried over from the last replay or a warm-up. */
#include "report/cause/rules.h"

/* A direct launch, before the capture, of a kernel that the graph has too. */
static bool is_rehearsal(const struct scene *scene, const struct op *op)
{
    const struct run *run = scene->runs.replay;

    return op->warm_up && op->partner == NO_OP && op_kind(op) == OP_KERNEL && scene->launch &&
           count_alike(run, scene->launch->ops, run, op);
}

/* It sets the buffer from nothing that the step computes. */
static bool is_reset(const struct scene *scene, const struct lead *lead)
{
    const struct op *op = lead->eager_write.op;

    if (op_kind(op) == OP_COPY && region_count(op) > 1)
        return op->seen[1].writer == NO_OP || op->seen[1].writer < scene->eager_span.begin;
    return !reads_other_memory(&lead->eager_write);
}

struct fit fit_missing_reset(const struct scene *scene, const struct lead *lead)
{
    if (!lead || !lead->write.op || has_changed_hands(lead))
        return NO_FIT;
    const struct op *writer = lead->write.op;
    bool is_reset_missing = is_missing_write(lead) && is_reset(scene, lead);

    if (is_rehearsal(scene, writer) &&
        (was_overwritten(lead) || is_reset_missing || !lead->eager_write.op))
        return (struct fit){
            lead->strength,
            .evidence =
                must_format("%s that %s changed in a warm-up, which the eager run does not "
                            "have. Nothing has restored it since.",
                            reads_phrase(lead).text, op_phrase(scene->runs.replay, writer).text),
            .advice = "Restore the state after warming up, or warm up on a copy of it.",
        };
    if (!in_graph(writer) || writer->launch == lead->read.op->launch || !is_reset_missing ||
        !in_graph(lead->read.op))
        return NO_FIT;
    return (struct fit){
        lead->strength,
        .evidence = must_format("%s that still holds what replay %" PRIu32 " left. The eager run "
                                "resets it first, by %s, and the graph does not.",
                                reads_phrase(lead).text, writer->replay,
                                op_phrase(scene->runs.eager, lead->eager_write.op).text),
    };
}
