/* Replays a clone of a graph that holds one child graph twice and then two branches, and does so
 * again after each of two updates. With "wait", it then waits for its input to end, and with
 * "leave" it queues three more kernels and exits. */
#include "support.h"

static CUgraph build(CUdeviceptr values, CUdeviceptr left, CUdeviceptr right, float factor)
{
    CUgraphNode nodes[3];
    CUgraph graph;
    CUgraph clone;
    unsigned count = COUNT;

    begin_capture();
    increment(stream, values, COUNT, 0);
    CUgraph child = end_capture();

    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddChildGraphNode(&nodes[0], graph, NULL, 0, child));
    CHECK(cuGraphAddChildGraphNode(&nodes[1], graph, &nodes[0], 1, child));
    for (unsigned i = 0; i < 3; i++) {
        void *params[] = {i ? &right : &left, &values, &factor, &count};
        CUDA_KERNEL_NODE_PARAMS kernel = {
            find_kernel(SCALE), 3 + i, 1, 1, BLOCK, 1, 1, 0, params, NULL, NULL, NULL};
        CUgraphNode after = nodes[i < 2 ? 1 : 2];

        CHECK(cuGraphAddKernelNode(&nodes[2], graph, &after, 1, &kernel));
    }
    CHECK(cuGraphClone(&clone, graph));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuGraphDestroy(child));
    return clone;
}

int main(int argc, char **argv)
{
    CUgraphExecUpdateResultInfo info;

    (void)argc;
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 1);
    CUdeviceptr left = new_floats(COUNT, 0);
    CUdeviceptr right = new_floats(COUNT, 0);
    CUgraphExec exec = instantiate(build(values, left, right, 2));

    increment(stream, values, COUNT, 0);
    for (unsigned step = 0; step < 4; step++) {
        if (step >= 2) {
            CUgraph graph = build(values, left, right, (float)step + 1);

            CHECK(cuGraphExecUpdate(exec, graph, &info));
            CHECK(cuGraphDestroy(graph));
        }
        CHECK(cuGraphLaunch(exec, stream));
        print_device(right, BYTES);
    }
    CHECK(cuGraphExecDestroy(exec));
    if (has_word(argv, "wait"))
        getchar();
    for (unsigned i = 0; i < 3 && has_word(argv, "leave"); i++)
        increment(stream, values, COUNT, 0);
    return 0;
}
