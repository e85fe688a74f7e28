/* Small graphs, built node by node from kernels that store one float. */
#pragma once

#include "question.h"
#include "tests/programs/support.h"

struct store {
    CUdeviceptr values;
    unsigned index;
    float value;
    void *params[3];
};

static inline CUDA_KERNEL_NODE_PARAMS store_params(struct store *store)
{
    store->params[0] = &store->values;
    store->params[1] = &store->index;
    store->params[2] = &store->value;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = find_kernel("_Z3putPfjf"),
        .gridDimX = 1,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = 1,
        .blockDimY = 1,
        .blockDimZ = 1,
        .kernelParams = store->params,
    };
}

static inline CUgraph new_graph(void)
{
    CUgraph graph;

    CHECK(cuGraphCreate(&graph, 0));
    return graph;
}

static inline CUgraphNode add_store(CUgraph graph, const CUgraphNode *after, size_t count,
                                    CUdeviceptr values, unsigned index, float value)
{
    struct store store = {values, index, value, {0}};
    CUDA_KERNEL_NODE_PARAMS params = store_params(&store);
    CUgraphNode node;

    CHECK(cuGraphAddKernelNode(&node, graph, after, count, &params));
    return node;
}

static inline CUgraphExec exec_of(CUgraph graph)
{
    CUgraphExec exec;

    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

static inline float stored_by(CUgraphExec exec, CUdeviceptr values, unsigned index)
{
    float value;

    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemcpyDtoH(&value, values + index * sizeof value, sizeof value));
    return value;
}

static const CUgraphEdgeData programmatic_edge = {
    .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
    .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
};
