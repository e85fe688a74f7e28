/* shim/handlers/graphs.c: capturing, building, instantiating, editing and launching graphs. */
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/replay.h"
#include "shim/graph/shadow.h"
#include "shim/handlers/handlers.h"
#include "shim/watch.h"

static CUresult after_begin(CUresult result)
{
    if (result == CUDA_SUCCESS)
        capture_begun();
    return result;
}

CUresult on_cuStreamBeginCapture(const struct call *call, CUstream stream)
{
    return after_begin(REAL(call, cuStreamBeginCapture)(stream));
}

CUresult on_cuStreamBeginCapture_v2(const struct call *call, CUstream stream,
                                    CUstreamCaptureMode mode)
{
    return after_begin(REAL(call, cuStreamBeginCapture_v2)(stream, mode));
}

CUresult on_cuStreamBeginCaptureToGraph(const struct call *call, CUstream stream, CUgraph graph,
                                        const CUgraphNode *after, const CUgraphEdgeData *edges,
                                        size_t count, CUstreamCaptureMode mode)
{
    return after_begin(
        REAL(call, cuStreamBeginCaptureToGraph)(stream, graph, after, edges, count, mode));
}

static bool is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;

    return driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* An invalidated capture ends with an error, and some errors leave a capture open. */
CUresult on_cuStreamEndCapture(const struct call *call, CUstream stream, CUgraph *graph)
{
    bool was_capturing = is_capturing(explicit_stream(call, stream));
    CUresult result = REAL(call, cuStreamEndCapture)(stream, graph);

    if (was_capturing && !is_capturing(explicit_stream(call, stream)))
        capture_ended();
    return result;
}

static CUresult after_add(const CUgraphNode *node, CUresult result)
{
    if (result == CUDA_SUCCESS)
        capture_note_node(*node);
    return result;
}

CUresult on_cuGraphAddKernelNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                                 const CUgraphNode *after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return after_add(node, REAL(call, cuGraphAddKernelNode)(node, graph, after, count, params));
}

CUresult on_cuGraphAddKernelNode_v2(const struct call *call, CUgraphNode *node, CUgraph graph,
                                    const CUgraphNode *after, size_t count,
                                    const CUDA_KERNEL_NODE_PARAMS *params)
{
    return after_add(node, REAL(call, cuGraphAddKernelNode_v2)(node, graph, after, count, params));
}

CUresult on_cuGraphAddMemcpyNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                                 const CUgraphNode *after, size_t count,
                                 const CUDA_MEMCPY3D *params, CUcontext context)
{
    return after_add(node,
                     REAL(call, cuGraphAddMemcpyNode)(node, graph, after, count, params, context));
}

CUresult on_cuGraphAddMemsetNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                                 const CUgraphNode *after, size_t count,
                                 const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    return after_add(node,
                     REAL(call, cuGraphAddMemsetNode)(node, graph, after, count, params, context));
}

CUresult on_cuGraphDestroy(const struct call *call, CUgraph graph)
{
    capture_forget_graph(graph);
    return REAL(call, cuGraphDestroy)(graph);
}

CUresult on_cuGraphInstantiate_v2(const struct call *call, CUgraphExec *exec, CUgraph graph,
                                  CUgraphNode *failed, char *log, size_t log_size)
{
    CUresult result = REAL(call, cuGraphInstantiate_v2)(exec, graph, failed, log, log_size);

    if (result == CUDA_SUCCESS)
        shadow_create(*exec, graph, 0);
    return result;
}

CUresult on_cuGraphInstantiateWithFlags(const struct call *call, CUgraphExec *exec, CUgraph graph,
                                        unsigned long long flags)
{
    CUresult result = REAL(call, cuGraphInstantiateWithFlags)(exec, graph, flags);

    if (result == CUDA_SUCCESS)
        shadow_create(*exec, graph, flags);
    return result;
}

CUresult on_cuGraphInstantiateWithParams(const struct call *call, CUgraphExec *exec, CUgraph graph,
                                         CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    CUresult result = REAL(call, cuGraphInstantiateWithParams)(exec, graph, params);

    if (result == CUDA_SUCCESS)
        shadow_create(*exec, graph, params->flags);
    return result;
}

CUresult on_cuGraphLaunch(const struct call *call, CUgraphExec exec, CUstream stream)
{
    return replay_launch(call, exec, stream);
}

CUresult on_cuGraphExecDestroy(const struct call *call, CUgraphExec exec)
{
    struct shadow *shadow = shadow_take(exec);
    CUresult result = REAL(call, cuGraphExecDestroy)(exec);

    if (result == CUDA_SUCCESS)
        shadow_destroy(shadow);
    else if (shadow)
        shadow_put_back(shadow);
    return result;
}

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

/* A probed exec would lack the edit. */
static CUresult set_kernel(CUgraphNode node, const void *params)
{
    return driver.cuGraphKernelNodeSetParams_v2(node, params);
}

static CUresult set_copy(CUgraphNode node, const void *params)
{
    return driver.cuGraphMemcpyNodeSetParams(node, params);
}

static CUresult set_memset(CUgraphNode node, const void *params)
{
    return driver.cuGraphMemsetNodeSetParams(node, params);
}

CUresult on_cuGraphExecKernelNodeSetParams(const struct call *call, CUgraphExec exec,
                                           CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUresult result = REAL(call, cuGraphExecKernelNodeSetParams)(exec, node, params);
    CUDA_KERNEL_NODE_PARAMS extended = {0};

    if (result == CUDA_SUCCESS)
        shadow_mirror_edit(exec, node, set_kernel, memcpy(&extended, params, sizeof *params));
    return result;
}

CUresult on_cuGraphExecKernelNodeSetParams_v2(const struct call *call, CUgraphExec exec,
                                              CUgraphNode node,
                                              const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUresult result = REAL(call, cuGraphExecKernelNodeSetParams_v2)(exec, node, params);

    if (result == CUDA_SUCCESS)
        shadow_mirror_edit(exec, node, set_kernel, params);
    return result;
}

CUresult on_cuGraphExecMemcpyNodeSetParams(const struct call *call, CUgraphExec exec,
                                           CUgraphNode node, const CUDA_MEMCPY3D *params,
                                           CUcontext context)
{
    CUresult result = REAL(call, cuGraphExecMemcpyNodeSetParams)(exec, node, params, context);

    if (result == CUDA_SUCCESS)
        shadow_mirror_edit(exec, node, set_copy, params);
    return result;
}

CUresult on_cuGraphExecMemsetNodeSetParams(const struct call *call, CUgraphExec exec,
                                           CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *params,
                                           CUcontext context)
{
    CUresult result = REAL(call, cuGraphExecMemsetNodeSetParams)(exec, node, params, context);

    if (result == CUDA_SUCCESS)
        shadow_mirror_edit(exec, node, set_memset, params);
    return result;
}

#define EDIT(handler, params, args)                                                                \
    CUresult on_##handler(const struct call *call, UNWRAP params)                                  \
    {                                                                                              \
        CUresult result = REAL(call, handler)(UNWRAP args);                                        \
        if (result == CUDA_SUCCESS)                                                                \
            shadow_rule_out(shadow_find(exec), UNMIRRORED_EDIT);                                   \
        return result;                                                                             \
    }
#include "shim/hooks.def"
