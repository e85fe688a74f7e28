/* shim/handlers/graph_edits.c: changes to an executable graph, which its shadow must follow. */
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/shadow.h"
#include "shim/handlers/handlers.h"
#include "shim/needs.h"
#include "shim/recorder.h"

CUresult on_cuGraphExecUpdate(const struct call *call, CUgraphExec exec, CUgraph graph,
                              CUgraphNode *failed, CUgraphExecUpdateResult *result)
{
    CUresult status = REAL(call, cuGraphExecUpdate)(exec, graph, failed, result);

    if (status == CUDA_SUCCESS)
        shadow_update(exec, graph);
    return status;
}

CUresult on_cuGraphExecUpdate_v2(const struct call *call, CUgraphExec exec, CUgraph graph,
                                 CUgraphExecUpdateResultInfo *result)
{
    CUresult status = REAL(call, cuGraphExecUpdate_v2)(exec, graph, result);

    if (status == CUDA_SUCCESS)
        shadow_update(exec, graph);
    return status;
}

CUresult on_cuGraphNodeSetEnabled(const struct call *call, CUgraphExec exec, CUgraphNode node,
                                  unsigned value)
{
    CUresult result = REAL(call, cuGraphNodeSetEnabled)(exec, node, value);

    if (result == CUDA_SUCCESS)
        shadow_enable(exec, node, value != 0);
    return result;
}

CUresult on_cuGraphExecChildGraphNodeSetParams(const struct call *call, CUgraphExec exec,
                                               CUgraphNode node, CUgraph value)
{
    CUresult result = REAL(call, cuGraphExecChildGraphNodeSetParams)(exec, node, value);

    if (result == CUDA_SUCCESS)
        shadow_replace_child(exec, node, value);
    return result;
}

/* A probed exec without the edit must never run, and none does once the recording has stopped. */
static struct work *require_work(struct work *work)
{
    if (!work)
        recorder_stop(OUT_OF_MEMORY);
    return work;
}

/* A handler for an exec's setter, whose twin `graph_setter` does the same to a graph's node. */
#define SETTER(name, params, args, graph_setter, work, event)                                      \
    static CUresult mirror_##name(CUgraphNode node, const void *value)                             \
    {                                                                                              \
        return driver.graph_setter(node, (void *)value);                                           \
    }                                                                                              \
    CUresult on_##name(const struct call *call, CUgraphExec exec, CUgraphNode node, UNWRAP params) \
    {                                                                                              \
        CUresult result = REAL(call, name)(exec, node, UNWRAP args);                               \
        if (result == CUDA_SUCCESS)                                                                \
            shadow_edit(exec, (struct node_edit){node, mirror_##name, value, work,                 \
                                                 needs_note_event(event)});                        \
        return result;                                                                             \
    }

// clang-format off
SETTER(cuGraphExecKernelNodeSetParams_v2, (const CUDA_KERNEL_NODE_PARAMS *value), (value),
       cuGraphKernelNodeSetParams_v2, require_work(work_from_launch(value)), NULL)
SETTER(cuGraphExecMemcpyNodeSetParams, (const CUDA_MEMCPY3D *value, CUcontext context), (value, context),
       cuGraphMemcpyNodeSetParams, require_work(work_of_copy_node(value)), NULL)
SETTER(cuGraphExecMemsetNodeSetParams, (const CUDA_MEMSET_NODE_PARAMS *value, CUcontext context), (value, context),
       cuGraphMemsetNodeSetParams, require_work(work_of_memset_node(value)), NULL)
SETTER(cuGraphExecHostNodeSetParams, (const CUDA_HOST_NODE_PARAMS *value), (value),
       cuGraphHostNodeSetParams, NULL, NULL)
SETTER(cuGraphExecBatchMemOpNodeSetParams, (const CUDA_BATCH_MEM_OP_NODE_PARAMS *value), (value),
       cuGraphBatchMemOpNodeSetParams, NULL, NULL)
SETTER(cuGraphExecEventRecordNodeSetEvent, (CUevent value), (value),
       cuGraphEventRecordNodeSetEvent, NULL, value)
SETTER(cuGraphExecEventWaitNodeSetEvent, (CUevent value), (value),
       cuGraphEventWaitNodeSetEvent, NULL, value)
SETTER(cuGraphExecExternalSemaphoresSignalNodeSetParams, (const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *value), (value),
       cuGraphExternalSemaphoresSignalNodeSetParams, NULL, NULL)
SETTER(cuGraphExecExternalSemaphoresWaitNodeSetParams, (const CUDA_EXT_SEM_WAIT_NODE_PARAMS *value), (value),
       cuGraphExternalSemaphoresWaitNodeSetParams, NULL, NULL)
// clang-format on

CUresult on_cuGraphExecKernelNodeSetParams(const struct call *call, CUgraphExec exec,
                                           CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v1 *value)
{
    CUresult result = REAL(call, cuGraphExecKernelNodeSetParams)(exec, node, value);
    CUDA_KERNEL_NODE_PARAMS extended = {0};

    if (result != CUDA_SUCCESS)
        return result;
    memcpy(&extended, value, sizeof *value);
    shadow_edit(exec, (struct node_edit){node, mirror_cuGraphExecKernelNodeSetParams_v2, &extended,
                                         require_work(work_from_launch(&extended)), 0});
    return result;
}

static CUresult mirror_any_node(CUgraphNode node, const void *value)
{
    return driver.cuGraphNodeSetParams(node, (CUgraphNodeParams *)value);
}

/* The general form's structs begin with the fields of the typed setters'. */
static struct work *work_of_any_node(const CUgraphNodeParams *params)
{
    CUDA_KERNEL_NODE_PARAMS launch;
    CUDA_MEMSET_NODE_PARAMS fill;

    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return require_work(work_from_launch(memcpy(&launch, &params->kernel, sizeof launch)));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return require_work(work_of_copy_node(&params->memcpy.copyParams));
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return require_work(work_of_memset_node(memcpy(&fill, &params->memset, sizeof fill)));
    default:
        return NULL;
    }
}

static CUevent event_of_any_node(const CUgraphNodeParams *params)
{
    if (params->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        return params->eventRecord.event;
    return params->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ? params->eventWait.event : NULL;
}

CUresult on_cuGraphExecNodeSetParams(const struct call *call, CUgraphExec exec, CUgraphNode node,
                                     CUgraphNodeParams *value)
{
    CUresult result = REAL(call, cuGraphExecNodeSetParams)(exec, node, value);

    if (result == CUDA_SUCCESS && value->type == CU_GRAPH_NODE_TYPE_GRAPH)
        shadow_replace_child(exec, node, value->graph.graph);
    else if (result == CUDA_SUCCESS)
        shadow_edit(exec, (struct node_edit){node, mirror_any_node, value, work_of_any_node(value),
                                             needs_note_event(event_of_any_node(value))});
    return result;
}
