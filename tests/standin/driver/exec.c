#include "exec.h"

#include "capture.h"
#include "conditional.h"
#include "counters.h"
#include "event.h"
#include "gate.h"
#include "handlers.h"
#include "pool.h"
#include "stream.h"
#include "tap.h"

static bool is_acyclic(CUgraph graph)
{
    CUgraphNode *sorted = graph_sorted_nodes(graph);
    bool acyclic = sorted != NULL;

    free(sorted);
    for (size_t i = 0; acyclic && i < graph->nodes.count; i++)
        acyclic = !graph->nodes.items[i]->child || is_acyclic(graph->nodes.items[i]->child);
    return acyclic;
}

/* Where a conditional node's bodies, or a graph for launch from the device, may run. */
struct confinement {
    bool for_device_launch;
    CUcontext context; /* NULL until a node has one */
};

static bool is_device_or_pinned(const struct operand *operand)
{
    return !operand->is_array && (operand->place == PLACE_DEVICE || operand->place == PLACE_PINNED);
}

static bool suits_device_launch(const struct operation *operation)
{
    if (operation->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return is_device_or_pinned(&operation->copy.source) &&
               is_device_or_pinned(&operation->copy.target);
    return operation->type == CU_GRAPH_NODE_TYPE_KERNEL ||
           operation->type == CU_GRAPH_NODE_TYPE_MEMSET ||
           operation->type == CU_GRAPH_NODE_TYPE_GRAPH;
}

static CUgraphInstantiateResult confine(const struct operation *operation, struct confinement *to)
{
    if (to->for_device_launch ? !suits_device_launch(operation)
                              : !conditional_body_takes(operation->type))
        return CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED;
    if (!to->context)
        to->context = operation->context;
    return operation->context && operation->context != to->context
               ? CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED
               : CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

/* `confinement` is NULL where any node may stand. */
static CUgraphInstantiateResult check_nodes(CUgraph graph, struct confinement *confinement,
                                            CUgraphNode *culprit)
{
    for (size_t i = 0; i < graph->conditions.count; i++)
        if (!graph->conditions.items[i]->has_node)
            return CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        struct confinement bodies = {.context = node->operation->context};
        CUgraphInstantiateResult outcome =
            confinement ? confine(node->operation, confinement) : CUDA_GRAPH_INSTANTIATE_SUCCESS;

        if (outcome != CUDA_GRAPH_INSTANTIATE_SUCCESS)
            *culprit = node;
        else if (node->child)
            outcome = check_nodes(node->child, node->bodies ? &bodies : confinement, culprit);
        if (outcome != CUDA_GRAPH_INSTANTIATE_SUCCESS)
            return outcome;
    }
    return CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

static CUgraphInstantiateResult check_structure(CUgraph graph, uint64_t flags, CUgraphNode *culprit)
{
    struct confinement device = {.for_device_launch = true};

    if (!is_acyclic(graph))
        return CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    if (!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH))
        return check_nodes(graph, NULL, culprit);

    CUgraphInstantiateResult outcome = check_nodes(graph, &device, culprit);
    return outcome == CUDA_GRAPH_INSTANTIATE_SUCCESS && !device.context
               ? CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE
               : outcome;
}

static CUresult instantiate(CUgraphExec *out, CUgraph graph, uint64_t flags,
                            CUgraphInstantiateResult *outcome, CUgraphNode *culprit)
{
    const uint64_t exclusive =
        CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    const uint64_t known = exclusive | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

    *outcome = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (!out || !object_is(graph, OBJECT_GRAPH) || graph->was_moved || graph->is_body ||
        (flags & ~known) || (flags & exclusive) == exclusive)
        return CUDA_ERROR_INVALID_VALUE;
    if (graph->capture && !graph->capture->owns_graph)
        return CUDA_ERROR_ILLEGAL_STATE;

    unsigned contents = graph_contents(graph);
    if (graph->live_execs &&
        (graph->has_memory_nodes || (contents & (HOLDS_CONDITIONAL | HOLDS_DEVICE_UPDATABLE))))
        return CUDA_ERROR_NOT_SUPPORTED;
    *outcome = check_structure(graph, flags, culprit);
    if (*outcome != CUDA_GRAPH_INSTANTIATE_SUCCESS)
        return CUDA_ERROR_INVALID_VALUE;

    CUgraphExec exec = object_create(OBJECT_EXEC, sizeof(*exec));
    exec->snapshot = graph_clone(graph);
    exec->source = graph;
    exec->flags = flags;
    exec->contents = contents;
    graph->live_execs++;
    *out = exec;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags)
{
    CUgraphInstantiateResult outcome;
    CUgraphNode culprit;

    return instantiate(out, graph, flags, &outcome, &culprit);
}

CUresult on_cuGraphInstantiate_v2(CUgraphExec *out, CUgraph graph, CUgraphNode *error_node,
                                  char *log, size_t log_size)
{
    if (error_node)
        *error_node = NULL;
    if (log && log_size)
        *log = '\0';
    return on_cuGraphInstantiateWithFlags(out, graph, 0);
}

CUresult on_cuGraphInstantiate(CUgraphExec *out, CUgraph graph, CUgraphNode *error_node, char *log,
                               size_t log_size)
{
    return on_cuGraphInstantiate_v2(out, graph, error_node, log, log_size);
}

CUresult on_cuGraphInstantiateWithParams(CUgraphExec *out, CUgraph graph,
                                         CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    const uint64_t upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;

    if (!params)
        return CUDA_ERROR_INVALID_VALUE;

    CUstream stream = params->hUploadStream;
    params->hErrNode_out = NULL;
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (params->flags & upload)
        TRY(stream_resolve_uncaptured(&stream));
    TRY(instantiate(out, graph, params->flags & ~upload, &params->result_out,
                    &params->hErrNode_out));
    return params->flags & upload ? on_cuGraphUpload(*out, stream) : CUDA_SUCCESS;
}

CUresult on_cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    if (!flags || !object_is(exec, OBJECT_EXEC))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = exec->flags;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphExecDestroy(CUgraphExec exec)
{
    if (!object_is(exec, OBJECT_EXEC))
        return CUDA_ERROR_INVALID_VALUE;
    if (object_survives(exec->source, exec->snapshot->original_id))
        exec->source->live_execs--;
    graph_destroy(exec->snapshot);
    task_release(exec->last_launch);
    object_destroy(&exec->object);
    return CUDA_SUCCESS;
}

static bool can_launch(CUgraph graph, bool frees_on_launch)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        const struct operation *operation = node->operation;

        if (node->child && !can_launch(node->child, frees_on_launch))
            return false;
        if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !frees_on_launch &&
            pool_is_outstanding(&operation->pool))
            return false;
        if ((operation->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
             operation->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) &&
            !object_survives(operation->event.event, operation->event.event_id))
            return false;
    }
    return true;
}

static struct task *queue_graph(CUgraph graph, struct task *start);

static struct task *queue_next_body(void *node, unsigned bodies_run)
{
    CUgraph body = sticky_error() == CUDA_SUCCESS ? conditional_next_body(node, bodies_run) : NULL;

    return body ? queue_graph(body, NULL) : NULL;
}

/* Submits `task`, which runs `node`, and trades it for the task that marks the node's end. */
static struct task *queue_node(CUgraphNode node, struct task *task)
{
    const struct operation *operation = node->operation;

    if (operation->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        task_follow(task, operation->event.event->record);
    else if (operation->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        event_mark(operation->event.event, task);
    else if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
             operation->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        pool_note_queued(operation);
    else if (operation->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        task_set_sequel(task, queue_next_body, node);
    task_submit(task);
    if (operation->type != CU_GRAPH_NODE_TYPE_GRAPH)
        return task;

    struct task *end = queue_graph(node->child, task);
    task_release(task);
    return end;
}

/* Returns a reference to the task that marks the graph's end. Every kind of edge waits for its
 * source to finish, since overlap is never guaranteed. */
static struct task *queue_graph(CUgraph graph, struct task *start)
{
    CUgraphNode *sorted = graph_sorted_nodes(graph);
    struct task **ends = allocate(graph->nodes.count * sizeof(*ends));
    struct task *end = task_create_for_node(NULL);

    task_follow(end, start);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = sorted[i];
        struct task *task = task_create_for_node(node->disabled ? NULL : node->operation);

        task_trace(task, node);
        if (!node->incoming.count)
            task_follow(task, start);
        for (size_t j = 0; j < node->incoming.count; j++)
            task_follow(task, ends[node->incoming.items[j].from->index]);
        ends[node->index] = queue_node(node, task);
        if (!node->outgoing.count)
            task_follow(end, ends[node->index]);
    }
    task_submit(end);
    for (size_t i = 0; i < graph->nodes.count; i++)
        task_release(ends[i]);
    free(ends);
    free(sorted);
    return end;
}

/* An exec never runs alongside itself, whatever the streams. */
static void take_turn(CUgraphExec exec, CUstream stream)
{
    struct task *turn = task_create(NULL);

    task_follow(turn, exec->last_launch);
    stream_enqueue(stream, turn);
    task_assign(&exec->last_launch, turn);
}

CUresult on_cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    if (!object_is(exec, OBJECT_EXEC))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_resolve_uncaptured(&stream));
    take_turn(exec, stream);
    return CUDA_SUCCESS;
}

static struct task *begin_launch(void *graph, unsigned turn)
{
    (void)turn;
    conditions_reset(graph);
    return NULL;
}

static struct task *end_launch(void *graph, unsigned turn)
{
    (void)turn;
    graph_destroy(graph);
    return NULL;
}

/* Trades a reference to `earlier` for one to a task that follows it and calls `sequel`. */
static struct task *queue_call(struct task *earlier, task_sequel sequel, CUgraph graph)
{
    struct task *task = task_create_for_node(NULL);

    task_set_sequel(task, sequel, graph);
    task_follow(task, earlier);
    task_submit(task);
    task_release(earlier);
    return task;
}

/* A clone keeps the bodies as they are now, and the user objects alive, until the launch ends. */
static struct task *queue_clone(CUgraph graph, struct task *start)
{
    CUgraph clone = graph_hidden_clone(graph);
    struct task *begin = NULL;

    task_assign(&begin, start);
    begin = queue_call(begin, begin_launch, clone);

    struct task *end = queue_call(queue_graph(clone, begin), end_launch, clone);
    task_release(begin);
    return end;
}

CUresult on_cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    if (!object_is(exec, OBJECT_EXEC))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(stream_resolve_uncaptured(&stream));
    if (!can_launch(exec->snapshot, exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH))
        return CUDA_ERROR_INVALID_VALUE;
    counters.graph_launches++;
    exec->snapshot->launch_correlation = tap_correlation();
    take_turn(exec, stream);

    struct task *end = exec->contents & (HOLDS_CONDITIONAL | HOLDS_USER_OBJECT)
                           ? queue_clone(exec->snapshot, stream->tail)
                           : queue_graph(exec->snapshot, stream->tail);
    task_assign(&stream->tail, end);
    task_assign(&exec->last_launch, end);
    task_release(end);
    return CUDA_SUCCESS;
}
