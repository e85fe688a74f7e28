/* Bug: two nodes take the position as an argument, and only the first is updated. */
#include "common.cuh"

namespace forgotten_node
{

constexpr int WIDTH = 32, CONTEXT = 6;

extern "C" __global__ void store_row(float *cache, const float *row, int position)
{
    cache[position * WIDTH + threadIdx.x] = row[threadIdx.x];
}

extern "C" __global__ void sum_rows(float *out, const float *cache, int position)
{
    float sum = 0;
    for (int row = 0; row <= position; row++)
        sum += cache[row * WIDTH + threadIdx.x];
    out[threadIdx.x] = sum;
}

void run()
{
    float *row = device_zeros<float>(WIDTH), *out = device_zeros<float>(WIDTH);
    float *cache = device_zeros<float>(CONTEXT * WIDTH);
    int position = 0;
    void *store_arguments[] = {&cache, &row, &position};
    void *sum_arguments[] = {&out, &cache, &position};
    cudaKernelNodeParams store = {(void *)store_row, 1, WIDTH, 0, store_arguments, nullptr};
    cudaKernelNodeParams sum = {(void *)sum_rows, 1, WIDTH, 0, sum_arguments, nullptr};
    cudaGraphNode_t store_node = nullptr, sum_node = nullptr;
    cudaGraphExec_t exec = nullptr;
    if (replay) {
        cudaGraph_t graph;
        CHECK(cudaGraphCreate(&graph, 0));
        CHECK(cudaGraphAddKernelNode(&store_node, graph, nullptr, 0, &store));
        CHECK(cudaGraphAddKernelNode(&sum_node, graph, &store_node, 1, &sum));
        exec = instantiate(graph);
    }
    for (; position < CONTEXT; position++) {
        upload(row, random_values(WIDTH, -1, 1));
        if (replay) {
            CHECK(cudaGraphExecKernelNodeSetParams(exec, store_node, &store));
            if (fixed)
                CHECK(cudaGraphExecKernelNodeSetParams(exec, sum_node, &sum));
            CHECK(cudaGraphLaunch(exec, stream));
        } else {
            store_row<<<1, WIDTH, 0, stream>>>(cache, row, position);
            sum_rows<<<1, WIDTH, 0, stream>>>(out, cache, position);
        }
        show(out, WIDTH);
    }
}

} // namespace forgotten_node
