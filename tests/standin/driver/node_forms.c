/* The calls for one type of node, in terms of the three that take any type. */
#include "handlers.h"
#include "support.h"

static const CUgraphNodeParams invalid = {.type = (CUgraphNodeType)-1};

/* Each version of a parameter structure extends the one before it. */
static CUgraphNodeParams widened(CUgraphNodeType type, const void *given, size_t size)
{
    CUgraphNodeParams params = {.type = type};

    if (!given)
        return invalid;
    memcpy(params.reserved1, given, size);
    return params;
}

static CUgraphNodeParams kernel_v1(const CUDA_KERNEL_NODE_PARAMS_v1 *given)
{
    return widened(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof(*given));
}

static CUgraphNodeParams kernel_v2(const CUDA_KERNEL_NODE_PARAMS_v2 *given)
{
    return widened(CU_GRAPH_NODE_TYPE_KERNEL, given, sizeof(*given));
}

static CUgraphNodeParams copy(const CUDA_MEMCPY3D *given, CUcontext context)
{
    if (!given)
        return invalid;
    return (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                               .memcpy = {.copyCtx = context, .copyParams = *given}};
}

static CUgraphNodeParams fill(const CUDA_MEMSET_NODE_PARAMS *given, CUcontext context)
{
    CUgraphNodeParams params = widened(CU_GRAPH_NODE_TYPE_MEMSET, given, sizeof(*given));

    params.memset.ctx = context;
    return params;
}

static CUgraphNodeParams host(const CUDA_HOST_NODE_PARAMS *given)
{
    return widened(CU_GRAPH_NODE_TYPE_HOST, given, sizeof(*given));
}

static CUgraphNodeParams child_graph(CUgraph graph)
{
    return (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = graph};
}

static CUgraphNodeParams event_record(CUevent event)
{
    return (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event};
}

static CUgraphNodeParams event_wait(CUevent event)
{
    return (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event};
}

static CUgraphNodeParams batch(const CUDA_BATCH_MEM_OP_NODE_PARAMS *given)
{
    return widened(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, given, sizeof(*given));
}

static CUgraphNodeParams semaphore_signal(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *given)
{
    return widened(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, given, sizeof(*given));
}

static CUgraphNodeParams semaphore_wait(const CUDA_EXT_SEM_WAIT_NODE_PARAMS *given)
{
    return widened(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, given, sizeof(*given));
}

static CUresult add(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    CUgraphNodeParams params)
{
    return on_cuGraphAddNode(out, graph, dependencies, count, &params);
}

static CUresult set(CUgraphNode node, CUgraphNodeParams params)
{
    return on_cuGraphNodeSetParams(node, &params);
}

static CUresult set_in_exec(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams params)
{
    return on_cuGraphExecNodeSetParams(exec, node, &params);
}

CUresult on_cuGraphAddKernelNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return add(out, graph, dependencies, count, kernel_v1(params));
}

CUresult on_cuGraphAddKernelNode_v2(CUgraphNode *out, CUgraph graph,
                                    const CUgraphNode *dependencies, size_t count,
                                    const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    return add(out, graph, dependencies, count, kernel_v2(params));
}

CUresult on_cuGraphAddMemcpyNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count, const CUDA_MEMCPY3D *params, CUcontext context)
{
    return add(out, graph, dependencies, count, copy(params, context));
}

CUresult on_cuGraphAddMemsetNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count, const CUDA_MEMSET_NODE_PARAMS *params,
                                 CUcontext context)
{
    return add(out, graph, dependencies, count, fill(params, context));
}

CUresult on_cuGraphAddHostNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                               size_t count, const CUDA_HOST_NODE_PARAMS *params)
{
    return add(out, graph, dependencies, count, host(params));
}

CUresult on_cuGraphAddChildGraphNode(CUgraphNode *out, CUgraph graph,
                                     const CUgraphNode *dependencies, size_t count, CUgraph child)
{
    return add(out, graph, dependencies, count, child_graph(child));
}

CUresult on_cuGraphAddEventRecordNode(CUgraphNode *out, CUgraph graph,
                                      const CUgraphNode *dependencies, size_t count, CUevent event)
{
    return add(out, graph, dependencies, count, event_record(event));
}

CUresult on_cuGraphAddEventWaitNode(CUgraphNode *out, CUgraph graph,
                                    const CUgraphNode *dependencies, size_t count, CUevent event)
{
    return add(out, graph, dependencies, count, event_wait(event));
}

CUresult on_cuGraphAddEmptyNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                size_t count)
{
    return add(out, graph, dependencies, count,
               (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult on_cuGraphAddMemAllocNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                   size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *given)
{
    CUgraphNodeParams params = widened(CU_GRAPH_NODE_TYPE_MEM_ALLOC, given, sizeof(*given));

    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(on_cuGraphAddNode(out, graph, dependencies, count, &params));
    given->dptr = params.alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphAddMemFreeNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, CUdeviceptr base)
{
    return add(out, graph, dependencies, count,
               widened(CU_GRAPH_NODE_TYPE_MEM_FREE, &base, sizeof(base)));
}

CUresult on_cuGraphAddBatchMemOpNode(CUgraphNode *out, CUgraph graph,
                                     const CUgraphNode *dependencies, size_t count,
                                     const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
    return add(out, graph, dependencies, count, batch(params));
}

CUresult on_cuGraphAddExternalSemaphoresSignalNode(CUgraphNode *out, CUgraph graph,
                                                   const CUgraphNode *dependencies, size_t count,
                                                   const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *params)
{
    return add(out, graph, dependencies, count, semaphore_signal(params));
}

CUresult on_cuGraphAddExternalSemaphoresWaitNode(CUgraphNode *out, CUgraph graph,
                                                 const CUgraphNode *dependencies, size_t count,
                                                 const CUDA_EXT_SEM_WAIT_NODE_PARAMS *params)
{
    return add(out, graph, dependencies, count, semaphore_wait(params));
}

CUresult on_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return set(node, kernel_v1(params));
}

CUresult on_cuGraphKernelNodeSetParams_v2(CUgraphNode node,
                                          const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    return set(node, kernel_v2(params));
}

CUresult on_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *params)
{
    return set(node, copy(params, NULL));
}

CUresult on_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *params)
{
    return set(node, fill(params, NULL));
}

CUresult on_cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *params)
{
    return set(node, host(params));
}

CUresult on_cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event)
{
    return set(node, event_record(event));
}

CUresult on_cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event)
{
    return set(node, event_wait(event));
}

CUresult on_cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                           const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
    return set(node, batch(params));
}

CUresult
on_cuGraphExternalSemaphoresSignalNodeSetParams(CUgraphNode node,
                                                const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *params)
{
    return set(node, semaphore_signal(params));
}

CUresult on_cuGraphExternalSemaphoresWaitNodeSetParams(CUgraphNode node,
                                                       const CUDA_EXT_SEM_WAIT_NODE_PARAMS *params)
{
    return set(node, semaphore_wait(params));
}

CUresult on_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return set_in_exec(exec, node, kernel_v1(params));
}

CUresult on_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                              const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    return set_in_exec(exec, node, kernel_v2(params));
}

CUresult on_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_MEMCPY3D *params, CUcontext context)
{
    return set_in_exec(exec, node, copy(params, context));
}

CUresult on_cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    return set_in_exec(exec, node, fill(params, context));
}

CUresult on_cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                         const CUDA_HOST_NODE_PARAMS *params)
{
    return set_in_exec(exec, node, host(params));
}

CUresult on_cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    return set_in_exec(exec, node, child_graph(child));
}

CUresult on_cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
    return set_in_exec(exec, node, event_record(event));
}

CUresult on_cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
    return set_in_exec(exec, node, event_wait(event));
}

CUresult on_cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                               const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
    return set_in_exec(exec, node, batch(params));
}

CUresult
on_cuGraphExecExternalSemaphoresSignalNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                                    const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *params)
{
    return set_in_exec(exec, node, semaphore_signal(params));
}

CUresult
on_cuGraphExecExternalSemaphoresWaitNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                                  const CUDA_EXT_SEM_WAIT_NODE_PARAMS *params)
{
    return set_in_exec(exec, node, semaphore_wait(params));
}
