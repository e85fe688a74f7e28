/* Bug: the node that clears a histogram is not among the dependencies of the one that fills it. */
#include "common.cuh"

namespace unordered_clear
{

constexpr int COUNT = 128, BINS = 16;

__global__ void find_bins(int *bins, const float *samples)
{
    bins[threadIdx.x] = min(int(samples[threadIdx.x] * BINS), BINS - 1);
}

__global__ void count_bins(int *histogram, const int *bins)
{
    atomicAdd(&histogram[bins[threadIdx.x]], 1);
}

void run()
{
    float *samples = device_zeros<float>(COUNT);
    int *bins = device_zeros<int>(COUNT), *histogram = device_zeros<int>(BINS);
    Work step = [&] {
        CHECK(cudaMemsetAsync(histogram, 0, BINS * sizeof(int), stream));
        find_bins<<<1, COUNT, 0, stream>>>(bins, samples);
        count_bins<<<1, COUNT, 0, stream>>>(histogram, bins);
    };
    if (replay) {
        void *find_arguments[] = {&bins, &samples}, *count_arguments[] = {&histogram, &bins};
        cudaKernelNodeParams find = {(void *)find_bins, 1, COUNT, 0, find_arguments, nullptr};
        cudaKernelNodeParams count = {(void *)count_bins, 1, COUNT, 0, count_arguments, nullptr};
        cudaMemsetParams clear = {histogram, 0, 0, sizeof(int), BINS, 1};
        cudaGraph_t graph;
        cudaGraphNode_t before[2], last;
        CHECK(cudaGraphCreate(&graph, 0));
        CHECK(cudaGraphAddKernelNode(&before[0], graph, nullptr, 0, &find));
        CHECK(cudaGraphAddMemsetNode(&before[1], graph, nullptr, 0, &clear));
        CHECK(cudaGraphAddKernelNode(&last, graph, before, fixed ? 2 : 1, &count));
        step = [exec = instantiate(graph)] { CHECK(cudaGraphLaunch(exec, stream)); };
    }
    for (int i = 0; i < 4; i++) {
        upload(samples, random_values(COUNT, 0, 1));
        step();
        show(histogram, BINS);
    }
}

} // namespace unordered_clear
