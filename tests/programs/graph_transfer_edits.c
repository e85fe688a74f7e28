/* Replays a memset and a copy of its bytes. Then it edits the memset's value, and then the copy's
 * source, in the exec. The copy's target is printed after each of the three replays. */
#include "support.h"

int main(void)
{
    CUgraphNode fill_node;
    CUgraphNode copy_node;
    CUgraphExec exec;
    CUgraph graph;

    start_cuda();
    CUdeviceptr filled = new_floats(COUNT, 0);
    CUdeviceptr other = new_floats(COUNT, 50);
    CUdeviceptr out = new_floats(COUNT, -1000);
    CUDA_MEMSET_NODE_PARAMS fill = {filled, 0, 1, 1, BYTES, 1};
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = filled,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = out,
        .WidthInBytes = BYTES,
        .Height = 1,
        .Depth = 1,
    };

    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddMemsetNode(&fill_node, graph, NULL, 0, &fill, context));
    CHECK(cuGraphAddMemcpyNode(&copy_node, graph, &fill_node, 1, &copy, context));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    fill.value = 2;
    copy.srcDevice = other;
    for (int replay = 0; replay < 3; replay++) {
        if (replay == 1)
            CHECK(cuGraphExecMemsetNodeSetParams(exec, fill_node, &fill, context));
        if (replay == 2)
            CHECK(cuGraphExecMemcpyNodeSetParams(exec, copy_node, &copy, context));
        CHECK(cuGraphLaunch(exec, stream));
        print_device(out, BYTES);
    }
    return 0;
}
