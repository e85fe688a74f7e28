/* report/cause/missed_update.c: a buffer or a node was not refreshed for this launch. */
#include "report/cause/rules.h"

/* The program sets this graph's nodes anew, so it meant this one to follow too. */
static struct fit fit_forgotten_node(const struct scene *scene)
{
    const struct run *run = scene->runs.replay;
    const struct graph *graph = scene_graph(scene);

    if (scene->scalars.best.strength < STRENGTH_WEAK)
        return NO_FIT;
    for (const struct graph *earlier = run->graphs; earlier < graph; earlier++)
        if (earlier->id == graph->id)
            return (struct fit){
                scene->scalars.best.strength,
                .evidence = must_format("%s. The program updates this graph, but did not give "
                                        "this node the value for this launch.",
                                        scalar_phrase(scene).text),
                .advice = "Update every node that takes the value, before every launch; or pass "
                          "it in device memory.",
            };
    return NO_FIT;
}

static bool is_read_by_address(const struct run *run, const struct region *target)
{
    for (uint32_t i = 0; i < run->site_count; i++) {
        const struct operation *op = &run->sites[i]->op;

        for (uint32_t r = 0; r < op->region_count; r++)
            if (op->regions[r].owner == target->owner &&
                (op->kind == OP_KERNEL || op->regions[r].access != ACCESS_WRITE))
                return true;
    }
    return false;
}

/* A kernel's code can name a `__constant__` variable, so that no argument points to it. */
static struct fit fit_hidden_input(const struct scene *scene)
{
    const struct run *run = scene->runs.eager;
    const struct op *since =
        scene->earlier_count ? eager_partner(scene->runs, scene->earlier[0]) : run->ops;

    for (const struct op *op = scene->pair.eager; op-- > since;)
        if (op_kind(op) != OP_KERNEL && op_kind(op) != OP_DOWNLOAD && op->partner == NO_OP &&
            region_count(op) && !is_read_by_address(run, op_region(op, 0)))
            return (struct fit){
                STRENGTH_WEAK,
                must_format("Its arguments and their memory agree. But the eager run has refreshed "
                            "memory that no argument points to, such as a __constant__ variable, "
                            "by %s in step %" PRIu64 ", and this run has no such write.",
                            op_phrase(run, op).text, op->step),
                .origin = op,
                .origin_is_eager = true,
            };
    return NO_FIT;
}

struct fit fit_missed_update(const struct scene *scene, const struct lead *lead)
{
    if (!lead)
        return is_unexplained(scene) ? fit_hidden_input(scene) : fit_forgotten_node(scene);
    if (!scene->launch || (!is_missing_write(lead) && !went_elsewhere(lead)))
        return NO_FIT;
    /* What a node writes is not the host's to refresh. */
    if (lead->read.region->captured || (lead->write.op && in_graph(lead->write.op)))
        return is_missing_write(lead) && !lead->in_step ? POSSIBLE_FIT : NO_FIT;
    return (struct fit){
        lead->strength,
        .evidence = must_format(
            "%s %s. The eager run has written it since, by %s in step %" PRIu64 ", and %s.",
            reads_phrase(lead).text, last_written_phrase(scene, lead).text,
            op_phrase(scene->runs.eager, lead->eager_write.op).text, lead->eager_write.op->step,
            lead->twin.op ? "here those bytes were never copied in" : "this run has no such write"),
    };
}
