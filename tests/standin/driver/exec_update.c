/* Changing an executable graph, by node or as a whole. A refused change leaves it as it was. */
#include "batch.h"
#include "exec.h"
#include "handlers.h"
#include "node.h"
#include "user_object.h"

struct pair {
    CUgraphNode current; /* in the exec's snapshot */
    CUgraphNode wanted;
};

struct update {
    CUgraphExec exec;
    ARRAY(struct pair) pairs;
    CUgraphExecUpdateResultInfo info;
};

static bool same_memory(const struct operand *a, const struct operand *b)
{
    return a->place == b->place && a->is_array == b->is_array && a->owner == b->owner &&
           a->device == b->device;
}

static bool is_linear(const struct copy *copy)
{
    return copy->params.Height == 1 && copy->params.Depth == 1;
}

static bool copy_can_become(const struct copy *current, const struct copy *wanted)
{
    return same_memory(&current->source, &wanted->source) &&
           same_memory(&current->target, &wanted->target);
}

static bool fill_can_become(const struct fill *current, const struct fill *wanted)
{
    const CUDA_MEMSET_NODE_PARAMS *a = &current->params;
    const CUDA_MEMSET_NODE_PARAMS *b = &wanted->params;

    return same_memory(&current->target, &wanted->target) && a->height == b->height &&
           (a->height == 1 ||
            (a->width == b->width && a->pitch == b->pitch && a->elementSize == b->elementSize));
}

static CUgraphExecUpdateResult judge_kernel(CUgraphExec exec, const struct operation *current,
                                            const struct operation *wanted)
{
    struct kernel_attributes a = current->kernel.attributes;
    struct kernel_attributes b = wanted->kernel.attributes;

    if (current->context != wanted->context)
        return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
    if (!a.cooperative != !b.cooperative || a.device_update.enabled != b.device_update.enabled ||
        ((exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) && a.priority != b.priority))
        return CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static CUgraphExecUpdateResult judge(CUgraphExec exec, const struct operation *current,
                                     const struct operation *wanted)
{
    bool allowed = true;

    if (current->type != wanted->type)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    if (current->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return judge_kernel(exec, current, wanted);
    if (current->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
        current->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
    if (current->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        allowed = copy_can_become(&current->copy, &wanted->copy);
    else if (current->type == CU_GRAPH_NODE_TYPE_MEMSET)
        allowed = fill_can_become(&current->fill, &wanted->fill);
    else if (current->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        allowed = batch_can_become(current, wanted);
    else if (current->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        allowed = current->context == wanted->context &&
                  current->conditional.type == wanted->conditional.type;
    return allowed ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

static bool refuse_topology(struct update *update, CUgraphNode node, CUgraphNode from)
{
    update->info =
        (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node, from};
    return false;
}

/* The pairs found so far between two graphs, by node index. */
struct matching {
    struct update *update;
    CUgraphNode *wanted_for;
    CUgraphNode *current_for;
};

/* False if either node already has another partner. */
static bool match(struct matching *matching, CUgraphNode current, CUgraphNode wanted)
{
    if (matching->wanted_for[current->index] || matching->current_for[wanted->index])
        return matching->wanted_for[current->index] == wanted;
    matching->wanted_for[current->index] = wanted;
    matching->current_for[wanted->index] = current;
    ARRAY_PUSH(matching->update->pairs, ((struct pair){current, wanted}));
    return true;
}

static int compare_sinks(const void *a, const void *b)
{
    uint64_t first = (*(const CUgraphNode *)a)->sink_since;
    uint64_t second = (*(const CUgraphNode *)b)->sink_since;

    return (first > second) - (first < second);
}

/* In the order in which they arose, and ended by NULL. The caller frees the array. */
static CUgraphNode *list_sinks(CUgraph graph)
{
    CUgraphNode *sinks = allocate((graph->nodes.count + 1) * sizeof(CUgraphNode));
    size_t count = 0;

    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.items[i]->outgoing.count)
            sinks[count++] = graph->nodes.items[i];
    qsort(sinks, count, sizeof(CUgraphNode), compare_sinks);
    return sinks;
}

static bool match_sinks(struct matching *matching, CUgraph current, CUgraph wanted)
{
    CUgraphNode *old = list_sinks(current);
    CUgraphNode *new = list_sinks(wanted);
    size_t i = 0;

    for (; old[i] && new[i]; i++)
        match(matching, old[i], new[i]);

    bool matched = (!old[i] && !new[i]) || refuse_topology(matching->update, new[i], NULL);
    free(old);
    free(new);
    return matched;
}

static bool match_dependencies(struct matching *matching, struct pair pair)
{
    if (pair.current->incoming.count != pair.wanted->incoming.count)
        return refuse_topology(matching->update, pair.wanted, NULL);
    for (size_t i = 0; i < pair.current->incoming.count; i++) {
        const struct edge *current = &pair.current->incoming.items[i];
        const struct edge *wanted = &pair.wanted->incoming.items[i];

        if (!edge_data_equal(current->data, wanted->data) ||
            !match(matching, current->from, wanted->from))
            return refuse_topology(matching->update, pair.wanted, wanted->from);
    }
    return true;
}

/* Nodes pair from the sinks upwards by edge order, or else by the order of their making. */
static bool plan(struct update *update, CUgraph current, CUgraph wanted, bool by_insertion)
{
    size_t count = current->nodes.count;
    size_t first = update->pairs.count;

    if (count != wanted->nodes.count)
        return refuse_topology(update, NULL, NULL);

    struct matching matching = {update, allocate(count * sizeof(CUgraphNode)),
                                allocate(count * sizeof(CUgraphNode))};
    for (size_t i = 0; by_insertion && i < count; i++)
        match(&matching, current->nodes.items[i], wanted->nodes.items[i]);

    bool possible = by_insertion || match_sinks(&matching, current, wanted);
    for (size_t i = first; possible && i < update->pairs.count; i++)
        possible = match_dependencies(&matching, update->pairs.items[i]);
    free(matching.wanted_for);
    free(matching.current_for);

    /* A child's pairs come after these, and its own plan judges them. */
    size_t end = update->pairs.count;
    for (size_t i = first; possible && i < end; i++) {
        struct pair pair = update->pairs.items[i];

        update->info.result = judge(update->exec, pair.current->operation, pair.wanted->operation);
        if (update->info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS && pair.wanted->bodies &&
            pair.current->child->nodes.count != pair.wanted->child->nodes.count)
            update->info.result = CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
        if (update->info.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) {
            update->info.errorNode = pair.wanted;
            return false;
        }
        if (pair.current->child)
            possible = plan(update, pair.current->child, pair.wanted->child, by_insertion);
    }
    return possible;
}

static void adopt(struct pair pair)
{
    operation_release(pair.current->operation);
    pair.current->operation = operation_retain(pair.wanted->operation);
    if (pair.current->child)
        user_objects_replace(pair.current->child, pair.wanted->child);
}

static CUgraphExecUpdateResultInfo update_graph(CUgraphExec exec, CUgraph current, CUgraph wanted,
                                                bool by_insertion)
{
    struct update update = {.exec = exec};
    unsigned contents = graph_contents(wanted);

    if ((contents | graph_contents(current)) & HOLDS_DEVICE_UPDATABLE)
        return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED};
    if (plan(&update, current, wanted, by_insertion)) {
        exec->contents |= contents;
        user_objects_replace(current, wanted);
        for (size_t i = 0; i < update.pairs.count; i++)
            adopt(update.pairs.items[i]);
    }
    free(update.pairs.items);
    return update.info;
}

CUresult on_cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    if (!info)
        return CUDA_ERROR_INVALID_VALUE;
    *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    if (!object_is(exec, OBJECT_EXEC) || !object_is(graph, OBJECT_GRAPH) || graph->was_moved)
        return CUDA_ERROR_INVALID_VALUE;
    *info = update_graph(exec, exec->snapshot, graph, false);
    return info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS ? CUDA_SUCCESS
                                                        : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult on_cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *error_node,
                              CUgraphExecUpdateResult *outcome)
{
    CUgraphExecUpdateResultInfo info;
    CUresult result = on_cuGraphExecUpdate_v2(exec, graph, &info);

    if (error_node)
        *error_node = info.errorNode;
    if (outcome)
        *outcome = info.result;
    return result;
}

static CUgraphNode find_at_any_depth(CUgraph snapshot, CUgraphNode node)
{
    if (node->graph->object.id == snapshot->original_id)
        return graph_find_clone(snapshot, node);

    CUgraphNode parent =
        node->graph->parent ? find_at_any_depth(snapshot, node->graph->parent) : NULL;
    return parent ? graph_find_clone(parent->child, node) : NULL;
}

/* Trades a node that is still in the exec's source graph for its copy in the snapshot. */
static CUresult find_in_exec(CUgraphExec exec, CUgraphNode *node)
{
    *node = object_is(exec, OBJECT_EXEC) && object_is(*node, OBJECT_NODE)
                ? find_at_any_depth(exec->snapshot, *node)
                : NULL;
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool node_can_become(CUgraphExec exec, CUgraphNode node, const struct operation *wanted)
{
    if (wanted->type == CU_GRAPH_NODE_TYPE_MEMCPY &&
        (!is_linear(&node->operation->copy) || !is_linear(&wanted->copy)))
        return false;
    return judge(exec, node->operation, wanted) == CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

CUresult on_cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    struct operation *operation;
    CUgraph child;
    bool changed;

    TRY(find_in_exec(exec, &node));
    TRY(node_prepare_change(node, params, &operation, &child));
    if (child) {
        changed =
            update_graph(exec, node->child, child, true).result == CU_GRAPH_EXEC_UPDATE_SUCCESS;
        graph_destroy(child);
    } else {
        changed = node_can_become(exec, node, operation);
        if (changed)
            node_replace(node, operation_retain(operation), NULL);
    }
    operation_release(operation);
    return changed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult find_switchable(CUgraphExec exec, CUgraphNode *node)
{
    TRY(find_in_exec(exec, node));

    CUgraphNodeType type = node_type(*node);
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                   type == CU_GRAPH_NODE_TYPE_MEMSET
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult on_cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    TRY(find_switchable(exec, &node));
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *enabled)
{
    TRY(find_switchable(exec, &node));
    if (!enabled)
        return CUDA_ERROR_INVALID_VALUE;
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}
