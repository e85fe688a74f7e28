/* shim/handlers/graphs.c: capturing, building, instantiating and launching graphs. */
#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/replay.h"
#include "shim/graph/shadow.h"
#include "shim/handlers/handlers.h"
#include "shim/needs.h"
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

    if (was_capturing && !is_capturing(explicit_stream(call, stream))) {
        capture_ended();
        probed_sweep();
    }
    return result;
}

static CUresult after_add(const CUgraphNode *node, CUresult result)
{
    if (result == CUDA_SUCCESS)
        capture_note_node(*node);
    return result;
}

static const void *kernel_handle(CUfunction function, CUkernel kernel)
{
    return function ? (void *)function : kernel;
}

static CUresult after_add_kernel(const CUgraphNode *node, const void *handle)
{
    needs_expect_kernel(handle);
    capture_note_node(*node);
    needs_expect_kernel(NULL);
    return CUDA_SUCCESS;
}

CUresult on_cuGraphAddKernelNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                                 const CUgraphNode *after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUresult result = REAL(call, cuGraphAddKernelNode)(node, graph, after, count, params);

    return result == CUDA_SUCCESS ? after_add_kernel(node, params->func) : result;
}

CUresult on_cuGraphAddKernelNode_v2(const struct call *call, CUgraphNode *node, CUgraph graph,
                                    const CUgraphNode *after, size_t count,
                                    const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUresult result = REAL(call, cuGraphAddKernelNode_v2)(node, graph, after, count, params);

    return result == CUDA_SUCCESS
               ? after_add_kernel(node, kernel_handle(params->func, params->kern))
               : result;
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

CUresult on_cuGraphAddChildGraphNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                                     const CUgraphNode *after, size_t count, CUgraph child)
{
    CUresult result = REAL(call, cuGraphAddChildGraphNode)(node, graph, after, count, child);

    if (result == CUDA_SUCCESS)
        capture_note_child(*node, child);
    return result;
}

static CUresult after_add_any(const CUgraphNode *node, const CUgraphNodeParams *params,
                              CUresult result)
{
    if (result != CUDA_SUCCESS)
        return result;
    if (params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return after_add_kernel(node, kernel_handle(params->kernel.func, params->kernel.kern));
    if (params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        capture_note_conditional(*node, params->conditional.phGraph_out, params->conditional.size);
    else if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        capture_note_child(*node, params->graph.graph);
    else
        capture_note_node(*node);
    return result;
}

CUresult on_cuGraphAddNode(const struct call *call, CUgraphNode *node, CUgraph graph,
                           const CUgraphNode *after, size_t count, CUgraphNodeParams *params)
{
    return after_add_any(node, params,
                         REAL(call, cuGraphAddNode)(node, graph, after, count, params));
}

CUresult on_cuGraphAddNode_v2(const struct call *call, CUgraphNode *node, CUgraph graph,
                              const CUgraphNode *after, const CUgraphEdgeData *edges, size_t count,
                              CUgraphNodeParams *params)
{
    return after_add_any(node, params,
                         REAL(call, cuGraphAddNode_v2)(node, graph, after, edges, count, params));
}

/* A node may be given the same address again, for the buffer that is there now. */
#define NODE_SETTER(name, type)                                                                    \
    CUresult on_##name(const struct call *call, CUgraphNode node, type value)                      \
    {                                                                                              \
        CUresult result = REAL(call, name)(node, value);                                           \
        if (result == CUDA_SUCCESS)                                                                \
            capture_note_edit(node);                                                               \
        return result;                                                                             \
    }

NODE_SETTER(cuGraphKernelNodeSetParams, const CUDA_KERNEL_NODE_PARAMS_v1 *)
NODE_SETTER(cuGraphKernelNodeSetParams_v2, const CUDA_KERNEL_NODE_PARAMS *)
NODE_SETTER(cuGraphMemcpyNodeSetParams, const CUDA_MEMCPY3D *)
NODE_SETTER(cuGraphMemsetNodeSetParams, const CUDA_MEMSET_NODE_PARAMS *)
NODE_SETTER(cuGraphNodeSetParams, CUgraphNodeParams *)

CUresult on_cuGraphClone(const struct call *call, CUgraph *clone, CUgraph graph)
{
    CUresult result = REAL(call, cuGraphClone)(clone, graph);

    if (result == CUDA_SUCCESS)
        capture_note_clone(*clone, graph);
    return result;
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

CUresult on_cuEventDestroy_v2(const struct call *call, CUevent event)
{
    uint32_t need = needs_begin_destroy(event);
    CUresult result = REAL(call, cuEventDestroy_v2)(event);

    needs_end_destroy(need, RELEASE_EVENT, result);
    return result;
}
