/* report/cause/dirty_padding.c: rows that the eager run does not have reach real ones. */
#include "report/cause/rules.h"

/* The writer's partner had the same buffer, and left this element alone. */
static bool is_extra_write(const struct scene *scene, const struct lead *lead)
{
    const struct op *writer = lead->write.op;

    if (!writer || !in_graph(writer) || writer->partner == NO_OP || !lead->writer.seen ||
        scene->readings[writer - scene->runs.replay->ops].agreement == DIFFERENT ||
        eager_partner(scene->runs, writer) <= lead->eager_write.op)
        return false;
    const struct region *eager = eager_region_for(scene->runs, writer, lead->write.region);
    uint64_t offset;

    return eager && eager->owner == lead->eager_read.region->owner &&
           lead->eager_read.address >= eager->address &&
           replay_offset_of(scene->runs.eager, eager, lead->write.region,
                            lead->eager_read.address - eager->address, &offset) &&
           lead->write.region->address + offset == lead->write.address;
}

/* Padding is usually harmless, so it yields to whatever else is new in this launch. */
static bool has_rival(const struct scene *scene)
{
    const struct scalars *scalars = &scene->scalars;

    return scene->finding->inputs.state == INPUTS_UNCHECKED ||
           (scene->lead_count && scene->leads[0].strength >= STRENGTH_LIKELY) ||
           (scalars->best.strength >= STRENGTH_LIKELY &&
            (scalars->best.is_float || scalars->new_integers == 1));
}

static struct fit fit_padded_read(const struct scene *scene)
{
    const struct scalars *scalars = &scene->scalars;
    struct size_gap gap = scene->padding;

    if (gap.subject && pair_launched_alike(&scene->pair) && !scalars->integers &&
        scalars->best.strength == STRENGTH_NONE)
        return POSSIBLE_FIT;
    if (gap.subject)
        return (struct fit){
            has_rival(scene) ? STRENGTH_WEAK : STRENGTH_LIKELY,
            .evidence = must_format("In the graph %s %" PRIu64 " %s, and in the eager run %" PRIu64
                                    ". The real rows agree going in and not coming out, so the "
                                    "others reach the result.",
                                    gap.subject, gap.replay, gap.unit, gap.eager),
        };
    return scalars->larger && scalars->new_integers ? POSSIBLE_FIT : NO_FIT;
}

struct fit fit_dirty_padding(const struct scene *scene, const struct lead *lead)
{
    if (!lead)
        return fit_padded_read(scene);
    if (!is_extra_write(scene, lead))
        return NO_FIT;
    return (struct fit){
        lead->strength,
        .evidence =
            must_format("%s that %s changed, from rows that the eager run does not have. "
                        "The same kernel left these bytes alone there.",
                        reads_phrase(lead).text, event_phrase(scene->runs, lead->write.op).text),
    };
}
