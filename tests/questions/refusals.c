/* What is refused for a graph that allocates or can be updated from the device, and with which
 * code? */
#include "graphs.h"

static void ask(const char *kind, CUgraph graph, CUgraphNode from, CUgraphNode to)
{
    CUgraph clone;
    CUgraphExec exec;

    printf("%s, a clone: %d\n", kind, cuGraphClone(&clone, graph));
    exec_of(graph);
    printf("%s, a second instantiation: %d\n", kind, cuGraphInstantiateWithFlags(&exec, graph, 0));
    printf("%s, removing an edge: %d\n", kind,
           cuGraphRemoveDependencies(graph, &from, &to, NULL, 1));
}

int main(void)
{
    CUDA_MEM_ALLOC_NODE_PARAMS allocation = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}},
        .bytesize = BYTES,
    };
    CUkernelNodeAttrValue updatable = {.deviceUpdatableKernelNode = {.deviceUpdatable = 1}};
    CUgraphNode first;

    start_cuda();
    CUdeviceptr values = new_floats(2, 0);
    CUgraph graph = new_graph();

    CHECK(cuGraphAddMemAllocNode(&first, graph, NULL, 0, &allocation));
    ask("allocating", graph, first, add_store(graph, &first, 1, allocation.dptr, 0, 1));

    graph = new_graph();
    first = add_store(graph, NULL, 0, values, 0, 1);
    CUgraphNode last = add_store(graph, &first, 1, values, 1, 1);

    CHECK(cuGraphKernelNodeSetAttribute(first, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                        &updatable));
    ask("device-updatable", graph, first, last);
    return 0;
}
