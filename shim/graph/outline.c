#include "shim/graph/outline.h"

#include <stdlib.h>
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/survey.h"
#include "shim/needs.h"
#include "shim/tracing/tracing.h"

struct reading {
    struct graph_outline *outline;
    struct place place;
    CUgraphNode *handles;
    size_t node_room;
    size_t edge_room;
};

static struct graph_outline *allocate(void)
{
    static atomic_uint last_id;
    struct graph_outline *outline = calloc(1, sizeof *outline);

    if (outline) {
        outline->references = 1;
        outline->id = ++last_id;
    }
    return outline;
}

static void destroy(struct graph_outline *outline)
{
    if (!outline)
        return;
    for (uint32_t i = 0; i < outline->node_count; i++)
        work_release(outline->nodes[i].work);
    free(outline->nodes);
    free(outline->edges);
    free(outline->works);
    free(outline->checkers);
    free(outline->needs);
    free(outline);
}

static bool resize(void *array, size_t count, size_t size)
{
    void *resized = realloc(*(void **)array, (count + 1) * size);

    if (resized)
        *(void **)array = resized;
    return resized != NULL;
}

/* Exactly, since a server keeps thousands of graphs. */
static bool make_room(struct reading *reading, const struct survey *survey)
{
    struct graph_outline *outline = reading->outline;

    reading->node_room += survey->node_count;
    reading->edge_room += survey->edge_count;
    return resize(&outline->nodes, reading->node_room, sizeof *outline->nodes) &&
           resize(&reading->handles, reading->node_room, sizeof(CUgraphNode)) &&
           resize(&outline->edges, reading->edge_room, sizeof *outline->edges);
}

static bool append_graph(struct reading *reading, CUgraph graph, bool conditional);

static bool append_contents(struct reading *reading, const struct found_node *found,
                            bool conditional)
{
    CUgraph inner;

    if (found->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return driver.cuGraphChildGraphNodeGetGraph(found->handle, &inner) == CUDA_SUCCESS &&
               append_graph(reading, inner, conditional);
    for (uint32_t i = 0;
         found->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && (inner = capture_body(found->handle, i));
         i++)
        if (!append_graph(reading, inner, true))
            return false;
    return true;
}

static bool append_node(struct reading *reading, const struct survey *survey,
                        struct found_node *found, bool conditional)
{
    struct graph_outline *outline = reading->outline;
    uint32_t first_held = outline->node_count;

    if (!append_contents(reading, found, conditional))
        return false;
    found->position = outline->node_count++;
    for (uint32_t i = first_held; i < found->position; i++)
        if (outline->nodes[i].holder == TOP_LEVEL)
            outline->nodes[i].holder = found->position;
    reading->handles[found->position] = found->handle;
    outline->nodes[found->position] = (struct graph_node){
        .work = found->work ? work_hold(found->work) : NULL,
        .id = tracing_node_id(found->handle),
        .type = found->type,
        .holder = TOP_LEVEL,
        .held = found->position - first_held,
        .first_edge = outline->edge_count,
        .edge_count = found->edge_count,
        .event = needs_note_event_node(found->handle, found->type),
        .conditional = conditional,
    };
    for (uint32_t i = 0; i < found->edge_count; i++) {
        const struct found_edge *edge = &survey->edges[found->first_edge + i];

        outline->edges[outline->edge_count++] =
            (struct graph_edge){edge->from->position, edge->data};
        outline->nodes[edge->from->position].successor_count++;
    }
    return true;
}

static bool append_graph(struct reading *reading, CUgraph graph, bool conditional)
{
    struct survey survey;
    bool appended = survey_graph(graph, reading->place, &survey) && make_room(reading, &survey);

    for (size_t i = 0; appended && i < survey.node_count; i++)
        appended = append_node(reading, &survey, survey.sorted[i], conditional);
    survey_free(&survey);
    return appended;
}

struct graph_outline *outline_read(CUgraph graph, struct place place, CUgraphNode **handles)
{
    struct reading reading = {.outline = allocate(), .place = place};

    if (reading.outline && append_graph(&reading, graph, false)) {
        *handles = reading.handles;
        return reading.outline;
    }
    free(reading.handles);
    destroy(reading.outline);
    *handles = NULL;
    return NULL;
}

/* Writes all of `source` to `target`, from these places on. */
static void copy_into(struct graph_outline *target, uint32_t first_node, uint32_t first_edge,
                      uint32_t holder, const struct graph_outline *source)
{
    for (uint32_t i = 0; i < source->node_count; i++) {
        struct graph_node node = source->nodes[i];

        node.holder = node.holder == TOP_LEVEL ? holder : node.holder + first_node;
        node.first_edge += first_edge;
        if (node.work)
            work_hold(node.work);
        target->nodes[first_node + i] = node;
    }
    for (uint32_t i = 0; i < source->edge_count; i++)
        target->edges[first_edge + i] =
            (struct graph_edge){source->edges[i].from + first_node, source->edges[i].data};
}

struct graph_outline *outline_copy(const struct graph_outline *outline)
{
    struct graph_outline *copy = allocate();

    if (!copy || !resize(&copy->nodes, outline->node_count, sizeof *copy->nodes) ||
        !resize(&copy->edges, outline->edge_count, sizeof *copy->edges)) {
        destroy(copy);
        return NULL;
    }
    copy->node_count = outline->node_count;
    copy->edge_count = outline->edge_count;
    copy_into(copy, 0, 0, TOP_LEVEL, outline);
    return copy;
}

bool outline_splice(struct graph_outline *outline, uint32_t holder,
                    const struct graph_outline *inside)
{
    uint32_t first_node = holder - outline->nodes[holder].held;
    uint32_t first_edge = outline->nodes[first_node].first_edge;

    if (inside->node_count != outline->nodes[holder].held ||
        inside->edge_count != outline->nodes[holder].first_edge - first_edge)
        return false;
    for (uint32_t i = first_node; i < holder; i++)
        work_release(outline->nodes[i].work);
    copy_into(outline, first_node, first_edge, holder, inside);
    return true;
}

static bool is_checker_kernel(const struct work *work)
{
    return work->kernel && work->args_size == sizeof(struct checker_update) &&
           strncmp(work->kernel->name, CHECKER_KERNEL_PREFIX, strlen(CHECKER_KERNEL_PREFIX)) == 0;
}

static bool add_checker(struct graph_outline *outline, const struct work *work)
{
    struct checker_update update;

    memcpy(&update, work->args, sizeof update);
    if (!update.machine)
        return true;
    for (uint32_t i = 0; i < outline->checker_count; i++)
        if (outline->checkers[i].state == update.state)
            return true;
    if (!resize(&outline->checkers, outline->checker_count, sizeof *outline->checkers))
        return false;
    outline->checkers[outline->checker_count++] = update;
    return true;
}

/* Whether it waits for the end of the node before it in its own graph, if there is one. */
static bool follows_previous(const struct graph_outline *outline, uint32_t index)
{
    const struct graph_node *node = &outline->nodes[index];
    int64_t previous = previous_inside(outline, node->holder, index);
    const struct graph_edge *edges = edges_into(outline, index);

    for (uint32_t i = 0; i < node->edge_count; i++)
        if (edges[i].from == previous && edges[i].data.from_port == 0)
            return true;
    return previous < 0;
}

static int compare_needs(const void *left, const void *right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) -
           (*(const uint32_t *)left < *(const uint32_t *)right);
}

/* Many nodes need the same code, and each launch asks about all of it. */
static bool list_needs(struct graph_outline *outline)
{
    uint32_t *needs = realloc(outline->needs, (outline->node_count + 1) * sizeof *needs);

    if (!needs)
        return false;
    for (uint32_t i = 0; i < outline->node_count; i++)
        needs[i] = need_of(&outline->nodes[i]);
    qsort(needs, outline->node_count, sizeof *needs, compare_needs);
    outline->needs = needs;
    outline->need_count = 0;
    for (uint32_t i = 0; i < outline->node_count; i++)
        if (i == 0 || needs[i] != needs[outline->need_count - 1])
            needs[outline->need_count++] = needs[i];
    return true;
}

bool outline_settle(struct graph_outline *outline)
{
    struct work **works =
        list_needs(outline) ? calloc(outline->node_count + 1, sizeof(struct work *)) : NULL;

    outline->steps = (struct step_counter){0};
    for (uint32_t i = 0; works && i < outline->node_count; i++) {
        struct graph_node *node = &outline->nodes[i];

        outline->concurrent |= !follows_previous(outline, i);
        node->steps_in = 0;
        if (!node->work || node->disabled)
            continue;
        if (!is_checker_kernel(node->work)) {
            works[i] = node->work;
            node->steps_in = (uint32_t)steps_advance(&outline->steps, node->work);
        } else if (!add_checker(outline, node->work)) {
            free(works);
            return false;
        }
    }
    outline->works = works;
    return works != NULL;
}

void outline_visit_predecessors(const struct graph_outline *outline, uint32_t node,
                                void (*visit)(uint32_t from, bool overlaps, void *closure),
                                void *closure)
{
    uint32_t waiter = node;

    while (!outline->nodes[waiter].edge_count && outline->nodes[waiter].holder != TOP_LEVEL)
        waiter = outline->nodes[waiter].holder;
    for (uint32_t i = 0; i < outline->nodes[waiter].edge_count; i++) {
        const struct graph_edge *edge = &edges_into(outline, waiter)[i];

        visit(edge->from, is_overlapping(edge), closure);
    }
    for (int64_t held = node; (held = previous_inside(outline, node, held)) >= 0;)
        if (!outline->nodes[held].successor_count)
            visit((uint32_t)held, false, closure);
}

struct graph_outline *outline_hold(struct graph_outline *outline)
{
    outline->references++;
    return outline;
}

void outline_release(struct graph_outline *outline)
{
    if (outline && --outline->references == 0)
        destroy(outline);
}
