/* Querying, ordering and capturing streams. */
#include "runtime.h"

ASSERT_SAME_SIZE(cudaGraphEdgeData, CUgraphEdgeData);

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags)
{
    return CALL(cuStreamGetFlags, stream, flags);
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id)
{
    return CALL(cuStreamGetId, stream, id);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority)
{
    return CALL(cuStreamGetPriority, stream, priority);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return CALL(cuStreamQuery, stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return CALL(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return CALL(cuStreamWaitEvent, stream, event, flags);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return CALL(cuEventRecord, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    return CALL(cuEventRecordWithFlags, event, stream, flags);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    return CALL(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies,
                                          const cudaGraphEdgeData *edges, size_t count,
                                          enum cudaStreamCaptureMode mode)
{
    return CALL(cuStreamBeginCaptureToGraph, stream, graph, dependencies,
                (const CUgraphEdgeData *)edges, count, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    return CALL(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    return CALL(cuStreamIsCapturing, stream, (CUstreamCaptureStatus *)status);
}

/* CUDA 13 gave these two an argument for edge data, and kept their names. */
#if RUNTIME_MAJOR == 13
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     const cudaGraphEdgeData **edges, size_t *count)
{
    return CALL(cuStreamGetCaptureInfo, stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id,
                graph, dependencies, (const CUgraphEdgeData **)edges, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
                                                const cudaGraphEdgeData *edges, size_t count,
                                                unsigned flags)
{
    return CALL(cuStreamUpdateCaptureDependencies, stream, dependencies,
                (const CUgraphEdgeData *)edges, count, flags);
}
#endif
