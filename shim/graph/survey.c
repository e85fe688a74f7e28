#include "shim/graph/survey.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"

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
                survey->sorted[placed++] = top;
                depth--;
            }
        }
    }
    free(made);
    return placed == count;
}

bool survey_graph(CUgraph graph, struct place place, struct survey *survey)
{
    *survey = (struct survey){0};
    return find_nodes(survey, graph, place) && find_edges(survey, graph) && sort_nodes(survey);
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->node_count; i++)
        work_release(survey->nodes[i].work);
    free(survey->nodes);
    free(survey->edges);
    free(survey->sorted);
}
