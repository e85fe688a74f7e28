#include "capture.h"

#include "context.h"
#include "handlers.h"
#include "stream.h"

static ARRAY(struct capture *) captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

struct capture *capture_find(uint64_t id)
{
    for (size_t i = 0; i < captures.count; i++)
        if (captures.items[i]->id == id)
            return captures.items[i];
    return NULL;
}

CUresult capture_invalidate(struct capture *capture, CUresult error)
{
    if (capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    capture->invalidated = true;
    return error;
}

bool capture_invalidate_all_in(CUcontext context)
{
    bool any = false;

    for (size_t i = 0; i < context->streams.count; i++) {
        struct capture *capture = context->streams.items[i]->capture;

        if (capture)
            any = capture->invalidated = true;
    }
    return any;
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (capture->thread_id == this_thread_id())
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_permit_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;

    for (size_t i = 0; i < captures.count; i++) {
        if (forbids_unsafe_calls(captures.items[i])) {
            captures.items[i]->invalidated = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

/* The legacy stream is ordered with blocking streams, so it is unusable while one captures. */
static CUresult check_implicit_dependency(CUstream stream, bool invalidate)
{
    CUresult result = CUDA_SUCCESS;

    if (!captures.count || !stream_is_legacy(stream))
        return CUDA_SUCCESS;
    for (size_t i = 0; i < stream->context->streams.count; i++) {
        CUstream other = stream->context->streams.items[i];

        if (other->capture && stream_is_blocking(other)) {
            other->capture->invalidated |= invalidate;
            result = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        }
    }
    return result;
}

CUresult capture_permit_work(CUstream stream)
{
    if (stream->capture && stream->capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return check_implicit_dependency(stream, true);
}

CUresult capture_add_node(CUstream stream, struct operation *operation, bool may_overlap)
{
    struct frontier *frontier = &stream->frontier;
    const CUgraphEdgeData programmatic = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                          .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

    for (size_t i = 0; may_overlap && i < frontier->nodes.count; i++)
        if (node_type(frontier->nodes.items[i]) == CU_GRAPH_NODE_TYPE_KERNEL)
            frontier->data.items[i] = programmatic;

    CUresult result =
        graph_check_dependencies(stream->capture->graph, operation->type, frontier->nodes.items,
                                 frontier->data.items, frontier->nodes.count);
    if (result != CUDA_SUCCESS) {
        operation_release(operation);
        return capture_invalidate(stream->capture, result);
    }

    CUgraphNode node = graph_add_node(stream->capture->graph, operation, NULL);
    node_connect_all(node, frontier->nodes.items, frontier->data.items, frontier->nodes.count);
    frontier_clear(frontier);
    frontier_add(frontier, &node, NULL, 1);
    return CUDA_SUCCESS;
}

static void enlist(struct capture *capture, CUstream stream)
{
    stream->capture = capture;
    ARRAY_PUSH(capture->streams, stream);
}

CUresult capture_join(CUstream stream, uint64_t capture_id, const struct frontier *frontier)
{
    struct capture *capture = capture_find(capture_id);

    if (!capture)
        return CUDA_ERROR_INVALID_VALUE;
    if (capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (stream_is_legacy(stream))
        return capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture) {
        capture->invalidated = true;
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    if (!stream->capture)
        enlist(capture, stream);
    frontier_merge(&stream->frontier, frontier);
    return CUDA_SUCCESS;
}

static void discharge(CUstream stream)
{
    ARRAY_ERASE(stream->capture->streams, stream);
    stream->capture = NULL;
    frontier_clear(&stream->frontier);
}

static void close_capture(struct capture *capture, bool succeeded)
{
    while (capture->streams.count)
        discharge(capture->streams.items[0]);
    capture->graph->capture = NULL;
    if (!succeeded && capture->owns_graph)
        graph_destroy(capture->graph);
    ARRAY_ERASE(captures, capture);
    free(capture->streams.items);
    free(capture);
}

static bool is_joined(CUstream fork)
{
    return frontier_follows(&fork->capture->origin->frontier, &fork->frontier);
}

void capture_drop_stream(CUstream stream)
{
    if (!stream->capture)
        return;
    if (stream == stream->capture->origin) {
        close_capture(stream->capture, false);
        return;
    }
    stream->capture->invalidated |= !is_joined(stream);
    discharge(stream);
}

static bool is_mode(CUstreamCaptureMode mode)
{
    return mode <= CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult on_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = thread_mode;

    if (!mode || !is_mode(*mode))
        return CUDA_ERROR_INVALID_VALUE;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

/* With a NULL graph the capture makes its own. */
static CUresult begin_capture(CUstream *stream, CUgraph graph, CUstreamCaptureMode mode)
{
    TRY(stream_resolve(stream));
    if (!is_mode(mode))
        return CUDA_ERROR_INVALID_VALUE;
    if (stream_is_legacy(*stream))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if ((*stream)->capture)
        return CUDA_ERROR_ILLEGAL_STATE;

    struct capture *capture = allocate(sizeof(*capture));
    capture->id = object_next_id();
    capture->mode = mode;
    capture->thread_id = this_thread_id();
    capture->graph = graph ? graph : graph_create();
    capture->graph->capture = capture;
    capture->owns_graph = !graph;
    capture->origin = *stream;
    enlist(capture, *stream);
    ARRAY_PUSH(captures, capture);
    return CUDA_SUCCESS;
}

CUresult on_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    return begin_capture(&stream, NULL, mode);
}

CUresult on_cuStreamBeginCapture(CUstream stream)
{
    return begin_capture(&stream, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult on_cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *nodes,
                                        const CUgraphEdgeData *data, size_t count,
                                        CUstreamCaptureMode mode)
{
    /* A kernel accepts every kind of edge; the node that does come next is checked again. */
    TRY(graph_check_dependencies(graph, CU_GRAPH_NODE_TYPE_KERNEL, nodes, data, count));
    if (graph->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    TRY(begin_capture(&stream, graph, mode));
    frontier_add(&stream->frontier, nodes, data, count);
    return CUDA_SUCCESS;
}

static CUresult check_complete(const struct capture *capture)
{
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread_id != this_thread_id())
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    for (size_t i = 0; i < capture->streams.count; i++)
        if (!is_joined(capture->streams.items[i]))
            return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    TRY(stream_resolve(&stream));

    struct capture *capture = stream->capture;
    if (graph)
        *graph = NULL;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (stream != capture->origin)
        return capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);

    CUresult result = check_complete(capture);
    if (result == CUDA_SUCCESS && graph)
        *graph = capture->graph;
    close_capture(capture, result == CUDA_SUCCESS && graph);
    return result;
}

CUresult on_cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status,
                                      cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                      const CUgraphEdgeData **data, size_t *count)
{
    TRY(stream_resolve(&stream));
    if (!status || (data && !nodes))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_implicit_dependency(stream, false));

    const struct capture *capture = stream->capture;
    if (!capture || capture->invalidated) {
        *status = capture ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_NONE;
        return CUDA_SUCCESS;
    }
    for (size_t i = 0; nodes && !data && i < stream->frontier.data.count; i++)
        if (!edge_data_is_default(stream->frontier.data.items[i]))
            return CUDA_ERROR_LOSSY_QUERY;

    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id)
        *id = capture->id;
    if (graph)
        *graph = capture->graph;
    if (nodes)
        *nodes = stream->frontier.nodes.items;
    if (data)
        *data = stream->frontier.data.items;
    if (count)
        *count = stream->frontier.nodes.count;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                                      cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                      size_t *count)
{
    return on_cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, NULL, count);
}

CUresult on_cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    return on_cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}

CUresult on_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return on_cuStreamGetCaptureInfo(stream, status, NULL);
}

CUresult on_cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *nodes,
                                                 const CUgraphEdgeData *data, size_t count,
                                                 unsigned flags)
{
    struct frontier updated = {0};

    TRY(stream_resolve_for_work(&stream));
    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(graph_check_dependencies(stream->capture->graph, CU_GRAPH_NODE_TYPE_KERNEL, nodes, data,
                                 count));

    /* Built aside, since `nodes` may be the array that the stream lent out. */
    if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES)
        frontier_merge(&updated, &stream->frontier);
    frontier_add(&updated, nodes, data, count);
    frontier_clear(&stream->frontier);
    stream->frontier = updated;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count,
                                              unsigned flags)
{
    return on_cuStreamUpdateCaptureDependencies_v2(stream, nodes, NULL, count, flags);
}
