/* Correct: branches append to a list in another order, among empty and disabled nodes. */
#include "common.cuh"

namespace append_order
{

constexpr int HALF = 64;

struct List {
    int *length, *items;
};

__global__ void select_positive(List list, const float *scores, int first)
{
    if (scores[first + threadIdx.x] > 0)
        list.items[atomicAdd(list.length, 1)] = first + threadIdx.x;
}

__global__ void sum_selected(float *total, List list, const float *scores)
{
    if (int(threadIdx.x) < *list.length)
        atomicAdd(total, scores[list.items[threadIdx.x]]);
}

/* Builds the work as a graph, whose optional last node is switched off. */
Work build_graph(List list, float *scores, float *total)
{
    cudaGraph_t graph;
    cudaGraphNode_t halves[2], join, sum, second_sum;
    CHECK(cudaGraphCreate(&graph, 0));
    for (int half : {1, 0}) {
        int first = half * HALF;
        void *arguments[] = {&list, &scores, &first};
        cudaKernelNodeParams select = {(void *)select_positive, 1, HALF, 0, arguments, nullptr};
        CHECK(cudaGraphAddKernelNode(&halves[half], graph, nullptr, 0, &select));
    }
    CHECK(cudaGraphAddEmptyNode(&join, graph, halves, 2));
    void *arguments[] = {&total, &list, &scores};
    cudaKernelNodeParams add = {(void *)sum_selected, 1, 2 * HALF, 0, arguments, nullptr};
    CHECK(cudaGraphAddKernelNode(&sum, graph, &join, 1, &add));
    CHECK(cudaGraphAddKernelNode(&second_sum, graph, &sum, 1, &add));
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphNodeSetEnabled(exec, second_sum, 0));
    return [exec] { CHECK(cudaGraphLaunch(exec, stream)); };
}

void run()
{
    List list = {device_zeros<int>(1), device_zeros<int>(2 * HALF)};
    float *scores = device_zeros<float>(2 * HALF), *total = device_zeros<float>(1);
    Work step = [&] {
        for (int half : {0, 1})
            select_positive<<<1, HALF, 0, stream>>>(list, scores, half * HALF);
        sum_selected<<<1, 2 * HALF, 0, stream>>>(total, list, scores);
    };
    if (replay)
        step = build_graph(list, scores, total);
    for (int i = 0; i < 6; i++) {
        upload(scores, random_values(2 * HALF, -1, 1));
        CHECK(cudaMemsetAsync(list.length, 0, sizeof(int), stream));
        CHECK(cudaMemsetAsync(total, 0, sizeof(float), stream));
        step();
        show(total, 1);
    }
}

} // namespace append_order
