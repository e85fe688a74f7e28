/* shim/graph/driver_calls.h: the part of shim/driver.h's list that serves graphs and streams. */
#pragma once

#define GRAPH_DRIVER_CALLS(X)                                                                      \
    X(cuCtxPopCurrent_v2)                                                                          \
    X(cuCtxPushCurrent_v2)                                                                         \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy_v2)                                                                           \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuGraphAddChildGraphNode)                                                                    \
    X(cuGraphAddDependencies_v2)                                                                   \
    X(cuGraphAddEmptyNode)                                                                         \
    X(cuGraphAddKernelNode_v2)                                                                     \
    X(cuGraphBatchMemOpNodeSetParams)                                                              \
    X(cuGraphChildGraphNodeGetGraph)                                                               \
    X(cuGraphClone)                                                                                \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphDestroyNode)                                                                          \
    X(cuGraphEventRecordNodeSetEvent)                                                              \
    X(cuGraphEventWaitNodeSetEvent)                                                                \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphExecUpdate_v2)                                                                        \
    X(cuGraphExternalSemaphoresSignalNodeSetParams)                                                \
    X(cuGraphExternalSemaphoresWaitNodeSetParams)                                                  \
    X(cuGraphGetEdges_v2)                                                                          \
    X(cuGraphGetNodes)                                                                             \
    X(cuGraphHostNodeSetParams)                                                                    \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphKernelNodeGetAttribute)                                                               \
    X(cuGraphKernelNodeGetParams_v2)                                                               \
    X(cuGraphKernelNodeSetParams_v2)                                                               \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphMemcpyNodeGetParams)                                                                  \
    X(cuGraphMemcpyNodeSetParams)                                                                  \
    X(cuGraphMemsetNodeGetParams)                                                                  \
    X(cuGraphMemsetNodeSetParams)                                                                  \
    X(cuGraphNodeFindInClone)                                                                      \
    X(cuGraphNodeGetType)                                                                          \
    X(cuGraphNodeSetParams)                                                                        \
    X(cuGraphRemoveDependencies_v2)                                                                \
    X(cuStreamGetCaptureInfo_v3)                                                                   \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)
