/* Replays out = 2 in. Then, for each argument, it changes the exec and replays again:
 *
 *   update    to out = 3 in, from another graph
 *   refused   by an update that the driver refuses
 *   setter    to out = 5 in, by the node's setter
 *   disable   to nothing
 *   source    not at all: the edit is to the graph, which the exec no longer follows
 *
 * `in` rises by 1 before each replay, and `out` is printed after it. */
#include "support.h"

static CUdeviceptr in, out;
static CUgraphExec exec;
static CUgraphNode node;

static CUgraph capture_scalings(float factor, int count)
{
    begin_capture();
    for (int i = 0; i < count; i++)
        scale(stream, out, in, factor, COUNT);
    return end_capture();
}

static CUresult update(CUgraph graph)
{
    CUgraphExecUpdateResultInfo info;
    CUresult result = cuGraphExecUpdate(exec, graph, &info);

    CHECK(cuGraphDestroy(graph));
    return result;
}

static void edit(const char *how)
{
    void *params[] = {&out, &in, &(float){5}, &(unsigned){COUNT}};
    CUDA_KERNEL_NODE_PARAMS kernel = {
        find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, params, NULL, NULL, NULL};

    if (strcmp(how, "update") == 0)
        CHECK(update(capture_scalings(3, 1)));
    else if (strcmp(how, "refused") == 0)
        REQUIRE(update(capture_scalings(3, 2)) == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    else if (strcmp(how, "setter") == 0)
        CHECK(cuGraphExecKernelNodeSetParams(exec, node, &kernel));
    else if (strcmp(how, "disable") == 0)
        CHECK(cuGraphNodeSetEnabled(exec, node, 0));
    else
        CHECK(cuGraphKernelNodeSetParams(node, &kernel));
}

int main(int argc, char **argv)
{
    size_t count = 1;

    start_cuda();
    in = new_floats(COUNT, 0);
    out = new_floats(COUNT, -1000);
    CUgraph graph = capture_scalings(2, 1);

    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cuGraphGetNodes(graph, &node, &count));
    for (int i = 0; i < argc; i++) {
        if (i > 0)
            edit(argv[i]);
        increment(stream, in, COUNT, 0);
        CHECK(cuGraphLaunch(exec, stream));
        print_device(out, BYTES);
    }
    CHECK(cuGraphGetNodes(graph, NULL, &count));
    REQUIRE(count == 1);
    return 0;
}
