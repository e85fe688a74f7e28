/* report/cause/freed_memory.c: memory that a node points to has gone to other work. */
#include "report/cause/rules.h"

/* With no owners to go by: in the eager run, the writer has other memory than the reader. */
static bool is_stranger(const struct scene *scene, const struct lead *lead)
{
    const struct op *writer = lead->write.op;

    return was_overwritten(lead) && !owner_is_buffer(scene->runs.replay, lead->read.region)
               ? !writer->warm_up || writer->partner != NO_OP
               : was_overwritten(lead) && writer->partner != NO_OP && !in_graph(writer) &&
                     eager_partner(scene->runs, writer) > lead->eager_write.op;
}

struct fit fit_freed_memory(const struct scene *scene, const struct lead *lead)
{
    if (!lead || !lead->write.op || lead->write.op->launch == lead->read.op->launch ||
        lead->write.op->beside_capture || lead->write.region->captured ||
        lead->read.region->captured)
        return NO_FIT;
    const struct op *writer = lead->write.op;
    const struct op *node = in_graph(writer) ? writer : lead->read.op;

    if (!in_graph(node) || !(has_changed_hands(lead) || is_stranger(scene, lead)))
        return NO_FIT;
    if (node == writer)
        return (struct fit){
            lead->strength,
            .evidence =
                must_format("%s that %s wrote over. That node still points to memory "
                            "which has since gone to this buffer.",
                            reads_phrase(lead).text, event_phrase(scene->runs, writer).text),
        };
    if (writer < scene->runs.replay->ops +
                     scene->runs.replay->graphs[node->site->graph - 1].instantiated_at &&
        !was_overwritten(lead))
        return NO_FIT;
    return (struct fit){
        lead->strength,
        .evidence = must_format("%s whose place has gone to another buffer: %s wrote there, and "
                                "in the eager run it does not.",
                                reads_phrase(lead).text, event_phrase(scene->runs, writer).text),
    };
}
