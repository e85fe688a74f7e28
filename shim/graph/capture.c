#include "shim/graph/capture.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/needs.h"
#include "shim/recorder.h"
#include "shim/transfer.h"

struct noted_node {
    struct range handle;
    uint64_t order;
    struct work *work; /* NULL for a node that is no operation */
    uint32_t body_count;
    CUgraph bodies[];
};

static struct range_map noted_nodes;
static uint64_t nodes_made;
static atomic_uint open_captures;
static _Thread_local unsigned own_captures;

void capture_begun(void)
{
    open_captures++;
    if (own_captures++ == 0)
        names_begin_capture();
    recorder_note(report_record("capture"));
}

void capture_ended(void)
{
    unsigned open = open_captures;

    while (open > 0 && !atomic_compare_exchange_weak(&open_captures, &open, open - 1))
        continue;
    own_captures -= own_captures > 0;
    if (own_captures == 0)
        names_end_capture();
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

CUgraph capture_body(CUgraphNode node, uint32_t index)
{
    recorder_lock();
    const struct noted_node *noted = range_map_find(&noted_nodes, (uintptr_t)node, 1);
    CUgraph body = noted && index < noted->body_count ? noted->bodies[index] : NULL;
    recorder_unlock();
    return body;
}

/* Work that the shim cannot look into must still show in the report. */
static bool is_operation(CUgraphNode node, CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET || is_unknown_node_type(type) ||
           (type == CU_GRAPH_NODE_TYPE_CONDITIONAL && !capture_body(node, 0));
}

struct work *work_of_copy_node(const CUDA_MEMCPY3D *copy)
{
    struct transfer transfer = transfer_3d(copy);

    return work_from_transfer(&transfer);
}

struct work *work_of_memset_node(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    struct transfer transfer =
        transfer_memset(fill->dst, fill->pitch, fill->width * fill->elementSize, fill->height);

    return work_from_transfer(&transfer);
}

static struct work *ask_driver(CUgraphNode node, CUgraphNodeType type)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUDA_MEMCPY3D copy = {0};

    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return driver.cuGraphKernelNodeGetParams_v2(node, &launch) ? NULL
                                                                   : work_from_launch(&launch);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return driver.cuGraphMemcpyNodeGetParams(node, &copy) ? NULL : work_of_copy_node(&copy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return driver.cuGraphMemsetNodeGetParams(node, &fill) ? NULL : work_of_memset_node(&fill);
    default:
        return work_from_transfer(&(struct transfer){.kind = OP_OTHER});
    }
}

/* Needs the lock. */
static void forget_node(CUgraphNode node)
{
    struct noted_node *noted = range_map_take(&noted_nodes, (uintptr_t)node, 1);

    if (noted)
        work_release(noted->work);
    free(noted);
}

/* Takes over the note's work. A node that cannot be noted is resolved when its graph is
 * instantiated. Needs the lock. */
static void put_note(const struct noted_node *note, const CUgraph *bodies)
{
    struct noted_node *noted = malloc(sizeof *noted + note->body_count * sizeof(CUgraph));

    forget_node((CUgraphNode)note->handle.base);
    if (noted) {
        *noted = *note;
        for (uint32_t i = 0; i < note->body_count; i++)
            noted->bodies[i] = bodies[i];
    }
    if (!noted || !range_map_put(&noted_nodes, noted))
        work_release(note->work);
}

static void note_node(CUgraphNode node, bool is_new)
{
    CUgraphNodeType type;
    struct place place;

    if (!recorder_is_running() || !place_of_thread(&place) ||
        driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return;
    struct work *work = is_operation(node, type) ? ask_driver(node, type) : NULL;

    if (work) {
        if (is_new)
            work->names = names_of_call(work->kernel);
        recorder_lock();
        work_resolve(work, place);
        recorder_unlock();
        work->need = needs_note_work(work);
    }
    recorder_lock();
    const struct noted_node *old = is_new ? NULL : range_map_find(&noted_nodes, (uintptr_t)node, 1);

    if (old && old->work && work)
        work->names = old->work->names;
    if (is_new || (old && work))
        put_note(&(struct noted_node){handle_range(node), old ? old->order : nodes_made++, work, 0},
                 NULL);
    else
        work_release(work);
    recorder_unlock();
}

void capture_note_node(CUgraphNode node)
{
    note_node(node, true);
}

void capture_note_edit(CUgraphNode node)
{
    note_node(node, false);
}

void capture_note_conditional(CUgraphNode node, const CUgraph *bodies, uint32_t count)
{
    recorder_lock();
    put_note(&(struct noted_node){handle_range(node), nodes_made++, NULL, bodies ? count : 0},
             bodies);
    recorder_unlock();
}

void capture_note_clone(CUgraph clone, CUgraph original)
{
    size_t count = 0;
    CUgraphNode *nodes = recorder_is_running() ? graph_list_nodes(original, &count) : NULL;

    for (size_t i = 0; nodes && i < count; i++) {
        CUgraphNode twin;

        if (driver.cuGraphNodeFindInClone(&twin, nodes[i], clone) != CUDA_SUCCESS)
            break;
        recorder_lock();
        const struct noted_node *noted = range_map_find(&noted_nodes, (uintptr_t)nodes[i], 1);
        if (noted)
            put_note(&(struct noted_node){handle_range(twin), noted->order,
                                          noted->work ? work_hold(noted->work) : NULL, 0},
                     NULL);
        recorder_unlock();
    }
    free(nodes);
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

/* The graph that a child graph node holds, or NULL. */
static CUgraph child_of(CUgraphNode node)
{
    CUgraphNodeType type;
    CUgraph child;

    if (driver.cuGraphNodeGetType(node, &type) || type != CU_GRAPH_NODE_TYPE_GRAPH ||
        driver.cuGraphChildGraphNodeGetGraph(node, &child))
        return NULL;
    return child;
}

void capture_note_child(CUgraphNode node, CUgraph original)
{
    CUgraph child = child_of(node);

    capture_note_node(node);
    if (child && child != original)
        capture_note_clone(child, original);
}

void capture_forget_graph(CUgraph graph)
{
    size_t count = 0;
    CUgraphNode *nodes = graph ? graph_list_nodes(graph, &count) : NULL;

    for (size_t i = 0; nodes && i < count; i++) {
        CUgraph body;

        capture_forget_graph(child_of(nodes[i]));
        for (uint32_t b = 0; (body = capture_body(nodes[i], b)); b++)
            capture_forget_graph(body);
        recorder_lock();
        forget_node(nodes[i]);
        recorder_unlock();
    }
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

/* If not, memory was freed after the node was made, and the node as it was noted shows that. */
static bool have_same_owners(const struct operation *noted, const struct operation *now)
{
    uint32_t found = 0;

    for (uint32_t r = 0; r < now->region_count && found < noted->region_count; r++)
        found += now->regions[r].owner == noted->regions[found].owner;
    return found == noted->region_count;
}

struct work *capture_describe(CUgraphNode node, CUgraphNodeType type, struct place place,
                              uint64_t *order, bool *failed)
{
    bool operation = is_operation(node, type);
    struct work *work = operation ? ask_driver(node, type) : NULL;

    *failed |= operation && !work;
    recorder_lock();
    const struct noted_node *noted = range_map_find(&noted_nodes, (uintptr_t)node, 1);

    *order = noted ? noted->order : UINT64_MAX;
    bool unchanged = work && noted && noted->work && noted->work->function == work->function &&
                     work_same_request(noted->work, work);
    bool resolves = work && (!unchanged || resolves_better_later(noted->work));

    if (resolves) {
        if (noted && noted->work)
            work->names = noted->work->names;
        work->need = unchanged ? noted->work->need : 0;
        work_resolve(work, place);
    }
    if (unchanged && (!resolves || !have_same_owners(&noted->work->op, &work->op))) {
        work_release(work);
        work = work_hold(noted->work);
    }
    recorder_unlock();
    if (work && !unchanged)
        work->need = needs_note_work(work);
    return work;
}
