#include "shim/graph/outline.h"

#include <stdlib.h>
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"

/* The driver lists nodes and edges in no particular order. */
struct found_node {
    CUgraphNode handle;
    CUgraphNodeType type;
    struct work *work;
    uint64_t order;
    uint32_t first_edge;
    uint32_t edge_count;
    uint32_t edges_walked;
    uint32_t position;
    bool seen;
};

struct found_edge {
    struct found_node *from;
    struct found_node *to;
    CUgraphEdgeData data;
};

struct survey {
    size_t node_count;
    size_t edge_count;
    struct found_node *nodes; /* by handle */
    struct found_edge *edges; /* by target, then by the order of the source */
    struct found_node **sorted;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_handle(const void *a, const void *b)
{
    return compare_numbers((uintptr_t)((const struct found_node *)a)->handle,
                           (uintptr_t)((const struct found_node *)b)->handle);
}

static int by_order(const void *a, const void *b)
{
    return compare_numbers((*(struct found_node *const *)a)->order,
                           (*(struct found_node *const *)b)->order);
}

static int by_target(const void *left, const void *right)
{
    const struct found_edge *a = left;
    const struct found_edge *b = right;

    return a->to != b->to ? by_handle(a->to, b->to) : by_order(&a->from, &b->from);
}

static bool find_nodes(struct survey *survey, CUgraph graph, struct place place)
{
    size_t count = 0;
    CUgraphNode *handles = graph_list_nodes(graph, &count);

    survey->nodes = handles ? calloc(count + 1, sizeof *survey->nodes) : NULL;
    bool failed = !survey->nodes;
    for (; !failed && survey->node_count < count; survey->node_count++) {
        struct found_node *node = &survey->nodes[survey->node_count];

        node->handle = handles[survey->node_count];
        failed = driver.cuGraphNodeGetType(node->handle, &node->type) != CUDA_SUCCESS;
        if (!failed)
            node->work = capture_describe(node->handle, node->type, place, &node->order, &failed);
    }
    free(handles);
    if (!failed)
        qsort(survey->nodes, count, sizeof *survey->nodes, by_handle);
    return !failed;
}

static struct found_node *node_for(const struct survey *survey, CUgraphNode handle)
{
    return bsearch(&(struct found_node){.handle = handle}, survey->nodes, survey->node_count,
                   sizeof *survey->nodes, by_handle);
}

static bool find_edges(struct survey *survey, CUgraph graph)
{
    size_t count = 0;

    if (driver.cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *ends = calloc(2 * count + 1, sizeof *ends);
    CUgraphEdgeData *data = calloc(count + 1, sizeof *data);
    CUgraphNode *targets = ends ? ends + count : NULL;

    survey->edges = calloc(count + 1, sizeof *survey->edges);
    bool found = ends && data && survey->edges &&
                 (!count || !driver.cuGraphGetEdges_v2(graph, ends, targets, data, &count));
    for (size_t i = 0; found && i < count; i++) {
        survey->edges[i] =
            (struct found_edge){node_for(survey, ends[i]), node_for(survey, targets[i]), data[i]};
        found = survey->edges[i].from && survey->edges[i].to;
    }
    free(ends);
    free(data);
    if (!found)
        return false;

    survey->edge_count = count;
    qsort(survey->edges, count, sizeof *survey->edges, by_target);
    for (size_t i = count; i-- > 0;) {
        survey->edges[i].to->first_edge = (uint32_t)i;
        survey->edges[i].to->edge_count++;
    }
    return true;
}

/* Takes the nodes as they were made, each after whatever it depends on. */
static bool sort_nodes(struct survey *survey)
{
    size_t count = survey->node_count;
    struct found_node **made = calloc(2 * count + 1, sizeof *made);
    uint32_t placed = 0;

    survey->sorted = calloc(count + 1, sizeof *survey->sorted);
    if (!made || !survey->sorted) {
        free(made);
        return false;
    }
    struct found_node **stack = made + count;
    for (size_t i = 0; i < count; i++)
        made[i] = &survey->nodes[i];
    qsort(made, count, sizeof *made, by_order);

    for (size_t i = 0; i < count; i++) {
        size_t depth = 0;

        for (struct found_node *next = made[i]; next || depth > 0;) {
            if (next && !next->seen) {
                next->seen = true;
                stack[depth++] = next;
            }
            struct found_node *top = depth ? stack[depth - 1] : NULL;

            next = NULL;
            if (top && top->edges_walked < top->edge_count) {
                next = survey->edges[top->first_edge + top->edges_walked++].from;
            } else if (top) {
                top->position = placed;
                survey->sorted[placed++] = top;
                depth--;
            }
        }
    }
    free(made);
    return placed == count;
}

static void fill_node(struct graph_outline *outline, const struct survey *survey, uint32_t position)
{
    struct found_node *found = survey->sorted[position];
    struct graph_node *node = &outline->nodes[position];
    bool follows_previous = position == 0;

    node->type = found->type;
    node->edges = &outline->edges[found->first_edge];
    node->edge_count = found->edge_count;
    for (uint32_t i = found->first_edge; i < found->first_edge + found->edge_count; i++) {
        const struct found_edge *edge = &survey->edges[i];

        outline->edges[i] = (struct graph_edge){
            edge->from->position, edge->data.from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER};
        outline->nodes[edge->from->position].successor_count++;
        follows_previous |= edge->from->position + 1 == position && edge->data.from_port == 0;
    }
    outline->concurrent |= !follows_previous;

    outline->works[position] = found->work;
    if (found->work) {
        node->steps_in = (uint32_t)steps_advance(&outline->steps, found->work);
        outline->has_download |= found->work->op.kind == OP_DOWNLOAD;
    }
    found->work = NULL;
}

static void free_outline(struct graph_outline *outline)
{
    for (uint32_t i = 0; i < outline->node_count; i++)
        work_release(outline->works[i]);
    free(outline->nodes);
    free(outline->works);
    free(outline->edges);
    free(outline);
}

/* With room for the nodes, and none counted yet. */
static struct graph_outline *allocate(size_t node_count, size_t edge_count)
{
    static atomic_uint last_id;
    struct graph_outline *outline = calloc(1, sizeof *outline);

    if (!outline)
        return NULL;
    outline->references = 1;
    outline->id = ++last_id;
    outline->edge_count = (uint32_t)edge_count;
    outline->nodes = calloc(node_count + 1, sizeof *outline->nodes);
    outline->works = calloc(node_count + 1, sizeof *outline->works);
    outline->edges = calloc(edge_count + 1, sizeof *outline->edges);
    if (!outline->nodes || !outline->works || !outline->edges) {
        free_outline(outline);
        return NULL;
    }
    return outline;
}

static struct graph_outline *build(const struct survey *survey)
{
    struct graph_outline *outline = allocate(survey->node_count, survey->edge_count);

    for (; outline && outline->node_count < survey->node_count; outline->node_count++)
        fill_node(outline, survey, outline->node_count);
    return outline;
}

struct graph_outline *outline_copy(const struct graph_outline *outline)
{
    struct graph_outline *copy = allocate(outline->node_count, outline->edge_count);

    if (!copy)
        return NULL;
    copy->node_count = outline->node_count;
    copy->steps = outline->steps;
    copy->concurrent = outline->concurrent;
    copy->has_download = outline->has_download;
    memcpy(copy->edges, outline->edges, outline->edge_count * sizeof *copy->edges);
    for (uint32_t i = 0; i < copy->node_count; i++) {
        copy->nodes[i] = outline->nodes[i];
        copy->nodes[i].edges = copy->edges + (outline->nodes[i].edges - outline->edges);
        copy->works[i] = outline->works[i] ? work_hold(outline->works[i]) : NULL;
    }
    return copy;
}

bool outline_replace(struct graph_outline *outline, uint32_t index, struct work *work)
{
    struct work *old = outline->works[index];

    if (!old || old->op.kind != work->op.kind || work_ends_step(old) != work_ends_step(work))
        return false;
    outline->works[index] = work;
    work_release(old);
    return true;
}

struct graph_outline *outline_read(CUgraph graph, struct place place, CUgraphNode **handles)
{
    struct survey survey = {0};
    bool surveyed =
        find_nodes(&survey, graph, place) && find_edges(&survey, graph) && sort_nodes(&survey);

    *handles = surveyed ? calloc(survey.node_count + 1, sizeof **handles) : NULL;
    struct graph_outline *outline = *handles ? build(&survey) : NULL;

    for (size_t i = 0; i < survey.node_count; i++) {
        if (outline)
            (*handles)[i] = survey.sorted[i]->handle;
        work_release(survey.nodes[i].work);
    }
    free(survey.nodes);
    free(survey.edges);
    free(survey.sorted);
    return outline;
}

struct graph_outline *outline_hold(struct graph_outline *outline)
{
    outline->references++;
    return outline;
}

void outline_release(struct graph_outline *outline)
{
    if (outline && --outline->references == 0)
        free_outline(outline);
}
