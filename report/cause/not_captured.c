/* report/cause/not_captured.c: the eager step has work that the graph lacks. */
#include "report/cause/rules.h"

/* The launch of the same kernel that ran for real while the graph was being captured, or NULL. */
static const struct op *find_stray(const struct scene *scene, const struct op *eager)
{
    struct stretch capture = scene_graph(scene)->capture;

    for (uint32_t i = capture.begin; i < capture.end; i++)
        if (same_operation(scene->runs, eager, &scene->runs.replay->ops[i]))
            return &scene->runs.replay->ops[i];
    return NULL;
}

static struct fit lacking(const struct scene *scene, const struct op *eager, enum strength strength)
{
    const struct op *stray = find_stray(scene, eager);
    struct phrase name = op_phrase(scene->runs.eager, eager);

    if (stray)
        return (struct fit){
            strength,
            must_format("In the eager run its input comes from %s, which the graph lacks. During "
                        "the capture that ran once, on a stream that was not capturing.",
                        name.text),
            .origin = stray,
            .advice = "Launch it on the capturing stream, or on one that waits for that stream.",
        };
    return (struct fit){
        strength,
        must_format("In the eager run its input comes from %s. The graph has no node for that, "
                    "and nothing around the launch does its work.",
                    name.text),
        .origin = eager,
        .origin_is_eager = true,
    };
}

/* Where an input was too large to probe: a kernel of the step that has it too, and has no node. */
static struct fit fit_unseen_input(const struct scene *scene)
{
    const struct op *victim = scene->pair.eager;

    for (const struct op *op = victim; op-- > scene->runs.eager->ops + scene->eager_span.begin;)
        for (uint32_t v = 0; op->partner == NO_OP && v < region_count(victim); v++)
            if (unseen_write_to(op, victim, v))
                return lacking(scene, op, STRENGTH_LIKELY);
    return NO_FIT;
}

struct fit fit_not_captured(const struct scene *scene, const struct lead *lead)
{
    if (!scene->eager_span.end)
        return NO_FIT;
    if (!lead)
        return fit_unseen_input(scene);
    const struct op *eager = lead->eager_write.op;
    const struct op *writer = lead->write.op;

    if (!is_missing_write(lead) || op_kind(eager) == OP_UPLOAD)
        return NO_FIT;
    bool computed = reads_other_memory(&lead->eager_write);
    bool is_graphs_memory = lead->read.region->captured || (writer && in_graph(writer));
    bool host_refreshes = writer && !in_graph(writer) && !writer->beside_capture &&
                          writer >= scene->runs.replay->ops + scene_graph(scene)->instantiated_at &&
                          !has_changed_hands(lead);
    /* Work that is done only when its source has changed, and was not due during the capture. */
    bool lazy = writer && op_kind(eager) == OP_KERNEL && same_operation(scene->runs, eager, writer);

    if (find_stray(scene, eager) || is_graphs_memory || lacks_first_stage(scene, lead) ||
        (computed && !host_refreshes && (lead->in_step || lazy || !writer)))
        return lacking(scene, eager, lead->strength);
    return computed && !host_refreshes ? POSSIBLE_FIT : NO_FIT;
}
