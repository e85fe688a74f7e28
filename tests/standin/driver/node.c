#include "node.h"

#include "batch.h"
#include "conditional.h"
#include "context.h"
#include "copy.h"
#include "event.h"
#include "fill.h"
#include "handlers.h"
#include "launch.h"
#include "pool.h"
#include "settings.h"

static CUresult prepare_kernel(const CUDA_KERNEL_NODE_PARAMS_v3 *given,
                               struct kernel_attributes attributes, struct operation **out)
{
    CUDA_KERNEL_NODE_PARAMS_v2 params;

    _Static_assert(sizeof(params) == sizeof(*given), "the two versions have the same fields");
    memcpy(&params, given, sizeof(params));
    if (params.func)
        params.ctx = NULL;
    else if (!params.kern)
        return CUDA_ERROR_INVALID_VALUE;
    return launch_operation(&params, attributes, out);
}

static CUresult prepare_copy(const CUDA_MEMCPY_NODE_PARAMS *given, struct operation **out)
{
    CUcontext context;

    TRY(context_resolve(given->copyCtx, &context));
    if (given->flags || given->reserved)
        return CUDA_ERROR_INVALID_VALUE;
    return copy_operation(&given->copyParams, context, out);
}

static CUresult prepare_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *given, struct operation **out)
{
    const CUDA_MEMSET_NODE_PARAMS params = {given->dst,         given->pitch, given->value,
                                            given->elementSize, given->width, given->height};
    CUcontext context;

    TRY(context_resolve(given->ctx, &context));
    return fill_operation(&params, context, out);
}

static CUresult prepare_host(const CUDA_HOST_NODE_PARAMS_v2 *given, struct operation **out)
{
    if (!given->fn)
        return CUDA_ERROR_INVALID_VALUE;
    *out = operation_create(CU_GRAPH_NODE_TYPE_HOST, NULL);
    (*out)->host = (CUDA_HOST_NODE_PARAMS){given->fn, given->userData};
    return CUDA_SUCCESS;
}

static bool can_move(CUgraph child, CUgraph parent)
{
    return parent && object_is(child, OBJECT_GRAPH) && !child->parent && !child->capture &&
           !graph_encloses(child, parent);
}

static CUresult prepare_child(CUgraph graph, const CUDA_CHILD_GRAPH_NODE_PARAMS *given,
                              struct operation **out, CUgraph *child)
{
    if (given->ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) {
        TRY(on_cuGraphClone(child, given->graph));
    } else {
        if (given->ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE ||
            !can_move(given->graph, graph))
            return CUDA_ERROR_INVALID_VALUE;
        if ((graph_contents(given->graph) & HOLDS_CONDITIONAL) ||
            (given->graph->has_memory_nodes && (graph->parent || given->graph->live_execs)))
            return CUDA_ERROR_NOT_SUPPORTED;
        *child = given->graph;
        (*child)->was_moved = true;
    }
    *out = operation_create(CU_GRAPH_NODE_TYPE_GRAPH, NULL);
    return CUDA_SUCCESS;
}

/* No semaphore can be imported, so any that a node names is invalid. */
static CUresult prepare_semaphores(CUgraphNodeType type, unsigned count, struct operation **out)
{
    if (count)
        return CUDA_ERROR_INVALID_VALUE;
    *out = operation_create(type, NULL);
    return CUDA_SUCCESS;
}

static CUresult prepare_batch(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *given, struct operation **out)
{
    const CUDA_BATCH_MEM_OP_NODE_PARAMS params = {given->ctx, given->count, given->paramArray,
                                                  given->flags};

    return batch_operation(&params, out);
}

/* `graph` takes a new node; it is NULL for a change to an old one. */
static CUresult prepare(CUgraph graph, const CUgraphNodeParams *params,
                        struct kernel_attributes attributes, struct operation **out, CUgraph *child)
{
    *child = NULL;
    if (params->reserved0[0] || params->reserved0[1] || params->reserved0[2] || params->reserved2)
        return CUDA_ERROR_INVALID_VALUE;

    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return prepare_kernel(&params->kernel, attributes, out);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return prepare_copy(&params->memcpy, out);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return prepare_fill(&params->memset, out);
    case CU_GRAPH_NODE_TYPE_HOST:
        return prepare_host(&params->host, out);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return prepare_child(graph, &params->graph, out, child);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        *out = operation_create(params->type, NULL);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return event_operation(params->type, params->eventWait.event, out);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return event_operation(params->type, params->eventRecord.event, out);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return pool_allocation_node(&params->alloc, out);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return pool_free_node(params->free.dptr, out);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return prepare_semaphores(params->type, params->extSemSignal.numExtSems, out);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return prepare_semaphores(params->type, params->extSemWait.numExtSems, out);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return prepare_batch(&params->memOp, out);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return graph ? conditional_prepare(graph, &params->conditional, out, child)
                     : CUDA_ERROR_NOT_SUPPORTED;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static bool is_memory_type(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

CUresult node_prepare_change(CUgraphNode node, const CUgraphNodeParams *params,
                             struct operation **operation, CUgraph *child)
{
    struct kernel_attributes attributes = {0};

    if (!params || params->type != node_type(node))
        return CUDA_ERROR_INVALID_VALUE;
    if (is_memory_type(params->type) || (node->child && node->child->has_memory_nodes))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        attributes = node->operation->kernel.attributes;
    return prepare(NULL, params, attributes, operation, child);
}

CUresult on_cuGraphAddNode_v2(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                              const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *params)
{
    struct operation *operation;
    CUgraph child;

    if (!out || !params)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(graph_check_dependencies(graph, params->type, dependencies, data, count));
    TRY(prepare(graph, params, (struct kernel_attributes){0}, &operation, &child));
    if (params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        params->alloc.dptr = operation->pool.base;

    /* `out` may point into `dependencies`. */
    CUgraphNode node = graph_add_node(graph, operation, child);
    node_connect_all(node, dependencies, data, count);
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        params->conditional.phGraph_out = conditional_lend_bodies(node);
    *out = node;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphAddNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                           size_t count, CUgraphNodeParams *params)
{
    return on_cuGraphAddNode_v2(out, graph, dependencies, NULL, count, params);
}

CUresult on_cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *params)
{
    struct operation *operation;
    CUgraph child;

    if (!object_is(node, OBJECT_NODE))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(node_prepare_change(node, params, &operation, &child));
    node_replace(node, operation, child);
    return CUDA_SUCCESS;
}

static CUgraphNodeType type_as_told(CUgraphNode node)
{
    /* CU_GRAPH_NODE_TYPE_MEMCPY_BATCH, from a later header. */
    const CUgraphNodeType batch = 14;

    return settings()->copies_are_batches && node_type(node) == CU_GRAPH_NODE_TYPE_MEMCPY
               ? batch
               : node_type(node);
}

CUresult on_cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    if (!type || !object_is(node, OBJECT_NODE))
        return CUDA_ERROR_INVALID_VALUE;
    *type = type_as_told(node);
    return CUDA_SUCCESS;
}

static CUresult check_access(CUgraphNode node, CUgraphNodeType type, const void *value)
{
    return value && object_is(node, OBJECT_NODE) && type_as_told(node) == type
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult on_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_KERNEL, params));
    memcpy(params, &node->operation->kernel.params, sizeof(*params));
    return CUDA_SUCCESS;
}

CUresult on_cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                          CUkernelNodeAttrValue *value)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_KERNEL, value));
    return attribute_get(&node->operation->kernel.attributes, id, value);
}

static CUresult replace_attributes(CUgraphNode node, struct kernel_attributes attributes)
{
    struct operation *operation;

    TRY(launch_operation(&node->operation->kernel.params, attributes, &operation));
    node_replace(node, operation, NULL);
    return CUDA_SUCCESS;
}

CUresult on_cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                          const CUkernelNodeAttrValue *value)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_KERNEL, value));

    struct kernel_attributes attributes = node->operation->kernel.attributes;
    TRY(attribute_set(&attributes, id, value));
    return replace_attributes(node, attributes);
}

CUresult on_cuGraphKernelNodeCopyAttributes(CUgraphNode target, CUgraphNode source)
{
    TRY(check_access(target, CU_GRAPH_NODE_TYPE_KERNEL, source));
    TRY(check_access(source, CU_GRAPH_NODE_TYPE_KERNEL, target));
    if (target->operation->context != source->operation->context ||
        node_is_device_updatable(target) || node_is_device_updatable(source))
        return CUDA_ERROR_INVALID_VALUE;
    return replace_attributes(target, source->operation->kernel.attributes);
}

CUresult on_cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC, params));
    *params = (CUDA_MEM_ALLOC_NODE_PARAMS){.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                           .poolProps.location.id = node->operation->pool.device,
                                           .bytesize = node->operation->pool.size,
                                           .dptr = node->operation->pool.base};
    return CUDA_SUCCESS;
}

CUresult on_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_KERNEL, params));
    *params = node->operation->kernel.params;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_MEMCPY, params));
    *params = node->operation->copy.params;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_MEMSET, params));
    *params = node->operation->fill.params;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_HOST, params));
    *params = node->operation->host;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_GRAPH, child));
    *child = node->child;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event));
    *event = node->operation->event.event;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *event)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event));
    *event = node->operation->event.event;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *base)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_MEM_FREE, base));
    *base = node->operation->pool.base;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, params));
    *params = node->operation->batch;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphExternalSemaphoresSignalNodeGetParams(CUgraphNode node,
                                                         CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, params));
    *params = (CUDA_EXT_SEM_SIGNAL_NODE_PARAMS){0};
    return CUDA_SUCCESS;
}

CUresult on_cuGraphExternalSemaphoresWaitNodeGetParams(CUgraphNode node,
                                                       CUDA_EXT_SEM_WAIT_NODE_PARAMS *params)
{
    TRY(check_access(node, CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, params));
    *params = (CUDA_EXT_SEM_WAIT_NODE_PARAMS){0};
    return CUDA_SUCCESS;
}
