#include "shim/graph/capture.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/recorder.h"
#include "shim/transfer.h"

struct noted_node {
    struct range handle;
    uint64_t order;
    struct work *work;
};

static struct range_map noted_nodes;
static uint64_t nodes_made;
static atomic_uint open_captures;
static _Thread_local unsigned own_captures;

void capture_begun(void)
{
    open_captures++;
    own_captures++;
    recorder_note(report_record("capture"));
}

void capture_ended(void)
{
    unsigned open = open_captures;

    while (open > 0 && !atomic_compare_exchange_weak(&open_captures, &open, open - 1))
        continue;
    own_captures -= own_captures > 0;
    recorder_note(report_record("capture_end"));
}

bool capture_is_open(void)
{
    return open_captures > 0;
}

bool capture_is_open_here(void)
{
    return own_captures > 0 && capture_is_open();
}

/* Work that the shim does not look into must still show in the report. */
static bool hides_operations(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static bool is_operation(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET || hides_operations(type);
}

static struct work *ask_driver(CUgraphNode node, CUgraphNodeType type)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUDA_MEMCPY3D copy = {0};
    struct transfer transfer;

    if (hides_operations(type))
        return work_from_transfer(&(struct transfer){.kind = OP_OTHER});
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        if (driver.cuGraphKernelNodeGetParams_v2(node, &launch) != CUDA_SUCCESS)
            return NULL;
        return work_from_launch(&launch);
    }
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        if (driver.cuGraphMemcpyNodeGetParams(node, &copy) != CUDA_SUCCESS)
            return NULL;
        transfer = transfer_3d(&copy);
    } else {
        if (driver.cuGraphMemsetNodeGetParams(node, &fill) != CUDA_SUCCESS)
            return NULL;
        transfer =
            transfer_memset(fill.dst, fill.pitch, fill.width * fill.elementSize, fill.height);
    }
    return work_from_transfer(&transfer);
}

/* Needs the lock. */
static void forget_node(CUgraphNode node)
{
    struct noted_node *noted = range_map_take(&noted_nodes, (uintptr_t)node, 1);

    if (noted)
        work_release(noted->work);
    free(noted);
}

/* A node that cannot be noted is resolved when its graph is instantiated. */
void capture_note_node(CUgraphNode node)
{
    CUgraphNodeType type;
    struct place place;

    if (!recorder_is_running() || !place_of_thread(&place) ||
        driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS || !is_operation(type))
        return;
    struct work *work = ask_driver(node, type);
    struct noted_node *noted = work ? malloc(sizeof *noted) : NULL;

    recorder_lock();
    forget_node(node);
    if (noted) {
        work_resolve(work, place);
        *noted = (struct noted_node){handle_range(node), nodes_made++, work};
    }
    if (!noted || !range_map_put(&noted_nodes, noted))
        work_release(work);
    recorder_unlock();
}

/* Straight after a captured call, the stream's next work depends on that call's node alone. */
void capture_note_newest(CUstream stream)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *nodes = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;

    if (driver.cuStreamGetCaptureInfo_v3(stream, &status, NULL, NULL, &nodes, &edges, &count) ==
            CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1)
        capture_note_node(nodes[0]);
}

CUgraphNode *graph_list_nodes(CUgraph graph, size_t *count)
{
    if (driver.cuGraphGetNodes(graph, NULL, count) != CUDA_SUCCESS)
        return NULL;
    CUgraphNode *nodes = calloc(*count + 1, sizeof *nodes);

    if (nodes && *count && driver.cuGraphGetNodes(graph, nodes, count) != CUDA_SUCCESS) {
        free(nodes);
        return NULL;
    }
    return nodes;
}

void capture_forget_graph(CUgraph graph)
{
    size_t count = 0;
    CUgraphNode *nodes = graph ? graph_list_nodes(graph, &count) : NULL;

    recorder_lock();
    for (size_t i = 0; nodes && i < count; i++)
        forget_node(nodes[i]);
    recorder_unlock();
    free(nodes);
}

/* With no framework's blocks to go by, the later nodes show which allocations hold many buffers. */
static bool resolves_better_later(const struct work *work)
{
    bool unbounded = false;

    for (uint32_t r = 0; r < work->op.region_count; r++) {
        enum bounds bounds = work->op.regions[r].bounds;

        if (bounds == BOUNDS_BLOCK || bounds == BOUNDS_TENSOR)
            return false;
        unbounded |= bounds == BOUNDS_ALLOCATION;
    }
    return unbounded;
}

struct work *capture_describe(CUgraphNode node, CUgraphNodeType type, struct place place,
                              uint64_t *order, bool *failed)
{
    struct work *work = is_operation(type) ? ask_driver(node, type) : NULL;

    *order = UINT64_MAX;
    if (!work) {
        *failed |= is_operation(type);
        return NULL;
    }
    recorder_lock();
    const struct noted_node *noted = range_map_find(&noted_nodes, (uintptr_t)node, 1);
    if (noted)
        *order = noted->order;
    if (noted && work_same_request(noted->work, work) && !resolves_better_later(noted->work)) {
        work_release(work);
        work = work_hold(noted->work);
    } else {
        work_resolve(work, place);
    }
    recorder_unlock();
    return work;
}
