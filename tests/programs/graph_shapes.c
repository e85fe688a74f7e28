/* Builds the graph that the argument names, replays it three times, and prints `out` after each.
 * `in` holds 1, 2, ... */
#include "support.h"

static CUdeviceptr in, left, right, out;

static void make_wait(CUstream waiting, CUstream awaited)
{
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, awaited));
    CHECK(cuStreamWaitEvent(waiting, event, 0));
}

/* in += 1; then left = 2 in beside right = 3 in; then out = left + right; then left = 0. */
static CUgraph with_branches(void)
{
    CUstream side = new_stream();

    begin_capture();
    increment(stream, in, COUNT, 0);
    make_wait(side, stream);
    scale(stream, left, in, 2, COUNT);
    scale(side, right, in, 3, COUNT);
    make_wait(stream, side);
    add(stream, out, left, right, COUNT);
    CHECK(cuMemsetD32Async(left, 0, COUNT, stream));
    return end_capture();
}

/* left = 1.0; right = left; out = 7 right. Made last to first, with no capture. */
static CUgraph by_hand(void)
{
    struct {
        CUdeviceptr out, in;
        float factor;
        unsigned count;
    } args = {out, right, 7, COUNT};
    size_t size = sizeof args;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA_KERNEL_NODE_PARAMS kernel = {
        find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, NULL, extra, NULL, NULL};
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = left,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = right,
        .WidthInBytes = BYTES,
        .Height = 1,
        .Depth = 1,
    };
    CUDA_MEMSET_NODE_PARAMS fill = {left, 0, 0x3f800000, sizeof(float), COUNT, 1};
    CUgraphNode nodes[4];
    CUgraph graph;

    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&nodes[3], graph, NULL, 0, &kernel));
    CHECK(cuGraphAddEmptyNode(&nodes[2], graph, NULL, 0));
    CHECK(cuGraphAddMemcpyNode(&nodes[1], graph, NULL, 0, &copy, context));
    CHECK(cuGraphAddMemsetNode(&nodes[0], graph, NULL, 0, &fill, context));
    CHECK(cuGraphAddDependencies(graph, nodes, nodes + 1, NULL, 3));
    return graph;
}

static CUgraphNode add_scaling(CUgraph graph, CUdeviceptr target, CUdeviceptr source, float factor)
{
    void *params[] = {&target, &source, &factor, &(unsigned){COUNT}};
    CUDA_KERNEL_NODE_PARAMS kernel = {
        find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, params, NULL, NULL, NULL};
    CUgraphNode node;

    CHECK(cuGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    return node;
}

/* left = 2 in; then right = 3 left, and once that has started, out = 5 left. */
static CUgraph with_overlap(void)
{
    CUgraphEdgeData edges[] = {{0}, {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER}};
    CUgraphNode nodes[3];
    CUgraph graph;

    CHECK(cuGraphCreate(&graph, 0));
    nodes[0] = add_scaling(graph, left, in, 2);
    nodes[1] = add_scaling(graph, right, left, 3);
    nodes[2] = add_scaling(graph, out, left, 5);
    CHECK(cuGraphAddDependencies(graph, nodes, nodes + 1, edges, 2));
    return graph;
}

/* out += 1, inside a child graph. */
static CUgraph with_child(void)
{
    CUgraphNode node;
    CUgraph graph;

    begin_capture();
    increment(stream, out, COUNT, 0);
    CUgraph child = end_capture();
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddChildGraphNode(&node, graph, NULL, 0, child));
    return graph;
}

/* out = 6 in, by way of memory that the graph allocates. */
static CUgraph with_allocation(void)
{
    CUdeviceptr scratch;

    begin_capture();
    CHECK(cuMemAllocAsync(&scratch, BYTES, stream));
    scale(stream, scratch, in, 2, COUNT);
    scale(stream, out, scratch, 3, COUNT);
    CHECK(cuMemFreeAsync(scratch, stream));
    return end_capture();
}

static CUgraph empty(void)
{
    begin_capture();
    return end_capture();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        CUgraph (*build)(void);
    } shapes[] = {
        {"branches", with_branches},     {"by-hand", by_hand}, {"child", with_child},
        {"allocation", with_allocation}, {"empty", empty},     {"overlap", with_overlap},
    };
    CUgraphExec exec = NULL;

    (void)argc;
    start_cuda();
    in = new_floats(COUNT, 1);
    left = new_floats(COUNT, -1000);
    right = new_floats(COUNT, -1000);
    out = new_floats(COUNT, -1000);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (has_word(argv, shapes[i].name))
            exec = instantiate(shapes[i].build());
    for (int replay = 0; replay < 3; replay++) {
        CHECK(cuGraphLaunch(exec, stream));
        print_device(out, BYTES);
    }
    CHECK(cuGraphExecDestroy(exec));
    return 0;
}
