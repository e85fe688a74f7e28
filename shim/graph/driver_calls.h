/* shim/graph/driver_calls.h: the part of shim/driver.h's list that serves graphs. */
#pragma once

#define GRAPH_DRIVER_CALLS(X)                                                                      \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy_v2)                                                                           \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuGraphAddDependencies_v2)                                                                   \
    X(cuGraphAddKernelNode_v2)                                                                     \
    X(cuGraphClone)                                                                                \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphGetEdges_v2)                                                                          \
    X(cuGraphGetNodes)                                                                             \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphKernelNodeGetAttribute)                                                               \
    X(cuGraphKernelNodeGetParams_v2)                                                               \
    X(cuGraphKernelNodeSetParams_v2)                                                               \
    X(cuGraphMemcpyNodeSetParams)                                                                  \
    X(cuGraphMemsetNodeSetParams)                                                                  \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphMemcpyNodeGetParams)                                                                  \
    X(cuGraphMemsetNodeGetParams)                                                                  \
    X(cuGraphNodeFindInClone)                                                                      \
    X(cuGraphNodeGetType)                                                                          \
    X(cuStreamGetCaptureInfo_v3)                                                                   \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)
