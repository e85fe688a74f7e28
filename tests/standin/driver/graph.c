#include "graph.h"

#include "conditional.h"
#include "handlers.h"
#include "tap.h"
#include "user_object.h"

CUgraph graph_create(void)
{
    CUgraph graph = object_create(OBJECT_GRAPH, sizeof(*graph));

    graph->original_id = NOT_A_CLONE;
    return graph;
}

CUgraphNodeType node_type(CUgraphNode node)
{
    return node->operation->type;
}

bool node_is_device_updatable(CUgraphNode node)
{
    return node_type(node) == CU_GRAPH_NODE_TYPE_KERNEL &&
           node->operation->kernel.attributes.device_update.enabled;
}

void node_replace(CUgraphNode node, struct operation *operation, CUgraph child)
{
    operation_release(node->operation);
    if (node->child)
        graph_destroy(node->child);
    node->operation = operation;
    node->child = child;
    if (child)
        child->parent = node;
}

CUgraphNode graph_add_node(CUgraph graph, struct operation *operation, CUgraph child)
{
    CUgraphNode node = object_create(OBJECT_NODE, sizeof(*node));

    node->graph = graph;
    node->index = graph->nodes.count;
    node->original_id = NOT_A_CLONE;
    node->sink_since = node->object.id;
    node_replace(node, operation, child);
    ARRAY_PUSH(graph->nodes, node);
    node->tool_id = graph->object.id << 32 | (uint32_t)node->object.id;
    tap_node(NODE_CREATED, node, NULL);
    graph->has_memory_nodes |= operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
                               operation->type == CU_GRAPH_NODE_TYPE_MEM_FREE ||
                               (child && child->has_memory_nodes);
    return node;
}

static void node_free(CUgraphNode node)
{
    if (node->operation)
        tap_node(NODE_ENDING, node, NULL);
    node_replace(node, NULL, NULL);
    free(node->bodies);
    free(node->incoming.items);
    free(node->outgoing.items);
    object_destroy(&node->object);
}

void graph_destroy(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        node_free(graph->nodes.items[i]);
    free(graph->nodes.items);
    for (size_t i = 0; i < graph->conditions.count; i++)
        condition_release(graph->conditions.items[i]);
    free(graph->conditions.items);
    user_objects_replace(graph, NULL);
    object_destroy(&graph->object);
}

void graph_compact(CUgraph graph)
{
    size_t kept = 0;

    if (!graph->has_destroyed_nodes)
        return;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];

        if (node->operation) {
            node->index = kept;
            graph->nodes.items[kept++] = node;
        } else {
            node_free(node);
        }
    }
    graph->nodes.count = kept;
    graph->has_destroyed_nodes = false;
}

unsigned graph_contents(CUgraph graph)
{
    unsigned contents = graph->user_objects.count ? HOLDS_USER_OBJECT : 0;

    graph_compact(graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];

        if (node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            contents |= HOLDS_CONDITIONAL;
        if (node_is_device_updatable(node))
            contents |= HOLDS_DEVICE_UPDATABLE;
        if (node->child)
            contents |= graph_contents(node->child);
    }
    return contents;
}

bool graph_encloses(CUgraph outer, CUgraph inner)
{
    return inner == outer || (inner->parent && graph_encloses(outer, inner->parent->graph));
}

static CUgraph copy_graph(CUgraph original, bool hidden)
{
    CUgraph clone = graph_create();

    graph_compact(original);
    clone->original_id = original->object.id;
    clone->is_hidden = hidden;
    clone->launch_correlation = original->launch_correlation;
    user_objects_replace(clone, original);
    for (size_t i = 0; i < original->nodes.count; i++) {
        CUgraphNode node = original->nodes.items[i];
        CUgraphNode copy = graph_add_node(clone, operation_retain(node->operation),
                                          node->child ? copy_graph(node->child, hidden) : NULL);

        copy->original_id = node->object.id;
        copy->sink_since = node->sink_since;
        copy->disabled = node->disabled;
        copy->tool_id = hidden ? node->tool_id : copy->tool_id;
        tap_node(NODE_CLONED, copy, node);
    }
    for (size_t i = 0; i < clone->nodes.count; i++) {
        CUgraphNode node = original->nodes.items[i];

        for (size_t j = 0; j < node->incoming.count; j++) {
            const struct edge *edge = &node->incoming.items[j];

            edge_add((struct edge){clone->nodes.items[edge->from->index], clone->nodes.items[i],
                                   edge->data});
        }
    }
    return clone;
}

CUgraph graph_clone(CUgraph original)
{
    return copy_graph(original, false);
}

CUgraph graph_hidden_clone(CUgraph original)
{
    return copy_graph(original, true);
}

/* Ids grow, and later nodes are not clones, so a clone's nodes are sorted by original. */
static int compare_originals(const void *id, const void *node)
{
    uint64_t wanted = *(const uint64_t *)id;
    uint64_t found = (*(const CUgraphNode *)node)->original_id;

    return (wanted > found) - (wanted < found);
}

CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original)
{
    if (!object_is(original, OBJECT_NODE) || !clone->nodes.count)
        return NULL;

    const CUgraphNode *found = bsearch(&original->object.id, clone->nodes.items, clone->nodes.count,
                                       sizeof(CUgraphNode), compare_originals);
    return found && (*found)->operation ? *found : NULL;
}

CUgraphNode *graph_sorted_nodes(CUgraph graph)
{
    graph_compact(graph);

    CUgraphNode *sorted = allocate(graph->nodes.count * sizeof(*sorted));
    size_t *dependencies_met = allocate(graph->nodes.count * sizeof(*dependencies_met));
    size_t count = 0;

    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.items[i]->incoming.count)
            sorted[count++] = graph->nodes.items[i];
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sorted[i]->outgoing.count; j++) {
            CUgraphNode next = sorted[i]->outgoing.items[j].to;

            if (++dependencies_met[next->index] == next->incoming.count)
                sorted[count++] = next;
        }
    }
    free(dependencies_met);
    if (count == graph->nodes.count)
        return sorted;
    free(sorted);
    return NULL;
}

CUresult on_cuGraphCreate(CUgraph *out, unsigned flags)
{
    if (!out || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *out = graph_create();
    return CUDA_SUCCESS;
}

CUresult on_cuGraphDestroy(CUgraph graph)
{
    if (!object_is(graph, OBJECT_GRAPH) || graph->parent)
        return CUDA_ERROR_INVALID_VALUE;
    if (graph->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult on_cuGraphClone(CUgraph *out, CUgraph original)
{
    if (!out || !object_is(original, OBJECT_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    if (original->has_memory_nodes || (graph_contents(original) & HOLDS_CONDITIONAL))
        return CUDA_ERROR_NOT_SUPPORTED;
    *out = graph_clone(original);
    return CUDA_SUCCESS;
}

CUresult on_cuGraphNodeFindInClone(CUgraphNode *out, CUgraphNode original, CUgraph clone)
{
    CUgraphNode found = object_is(clone, OBJECT_GRAPH) ? graph_find_clone(clone, original) : NULL;

    if (!out || !found)
        return CUDA_ERROR_INVALID_VALUE;
    *out = found;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphDestroyNode(CUgraphNode node)
{
    if (!object_is(node, OBJECT_NODE))
        return CUDA_ERROR_INVALID_VALUE;

    CUgraph graph = node->graph;
    if (graph->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (graph->has_memory_nodes || node_is_device_updatable(node))
        return CUDA_ERROR_NOT_SUPPORTED;
    while (node->incoming.count)
        edge_remove(node->incoming.items[node->incoming.count - 1]);
    while (node->outgoing.count)
        edge_remove(node->outgoing.items[node->outgoing.count - 1]);
    if (node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        node->operation->conditional.condition->has_node = false;
    tap_node(NODE_ENDING, node, NULL);
    node_replace(node, NULL, NULL);
    object_retire(&node->object);
    graph->has_destroyed_nodes = true;
    return CUDA_SUCCESS;
}
