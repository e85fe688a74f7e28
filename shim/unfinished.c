#include "shim/unfinished.h"

#include <stdlib.h>

struct evidence {
    enum node_mark mark;
    bool has_ended;
    bool is_passed; /* a later node has ended, so the probe after this one has finished */
    bool may_have_begun;
    bool may_have_ended;
};

struct inference {
    struct evidence *nodes;
    struct evidence *current;
};

static void tell_predecessor(uint32_t from, bool overlaps, void *closure)
{
    const struct inference *inference = closure;
    const struct evidence *later = inference->current;

    if (overlaps)
        return;
    inference->nodes[from].has_ended |= later->mark != NODE_UNMARKED || later->has_ended;
    inference->nodes[from].is_passed |= later->mark == NODE_ENDED || later->is_passed;
}

static void ask_predecessor(uint32_t from, bool overlaps, void *closure)
{
    const struct inference *inference = closure;
    const struct evidence *earlier = &inference->nodes[from];

    inference->current->may_have_begun &=
        overlaps ? earlier->may_have_begun : earlier->may_have_ended;
}

/* A node with no probe beside it leaves no mark, and is judged by its neighbours. */
struct node_progress *unfinished_progress(const struct graph_outline *graph,
                                          const struct plan *plan, const struct frame *frame)
{
    struct node_progress *progress = calloc(graph->node_count + 1, sizeof *progress);
    struct inference inference = {calloc(graph->node_count + 1, sizeof *inference.nodes), NULL};

    if (!progress || !inference.nodes) {
        free(progress);
        free(inference.nodes);
        return NULL;
    }
    for (uint32_t i = graph->node_count; i-- > 0;) {
        struct evidence *node = inference.current = &inference.nodes[i];

        node->mark = plan_node_mark(plan, frame, i);
        node->has_ended |= node->mark == NODE_ENDED;
        outline_visit_predecessors(graph, i, tell_predecessor, &inference);
    }
    for (uint32_t i = 0; i < graph->node_count; i++) {
        struct evidence *node = inference.current = &inference.nodes[i];

        node->may_have_begun = !plan_marks_node(plan, i, PHASE_BEFORE);
        outline_visit_predecessors(graph, i, ask_predecessor, &inference);
        node->may_have_begun |= node->mark != NODE_UNMARKED || node->has_ended;
        /* A wait is the likelier place to have stopped than the unmarked nodes behind it. */
        node->may_have_ended =
            node->has_ended || (node->may_have_begun && !plan_marks_node(plan, i, PHASE_AFTER) &&
                                !waits_for_outside(graph->nodes[i].type));
        progress[i] = (struct node_progress){
            graph->works[i] && node->may_have_begun && !node->has_ended, node->is_passed};
    }
    free(inference.nodes);
    return progress;
}
