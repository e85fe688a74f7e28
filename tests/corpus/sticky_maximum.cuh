/* Bug: a maximum is cleared once, before capture. That shows only when the maximum falls. */
#include "common.cuh"

namespace sticky_maximum
{

constexpr int COUNT = 96;

__global__ void find_longest(int *longest, const int *lengths)
{
    atomicMax(longest, lengths[threadIdx.x]);
}

__global__ void find_padding(int *padding, const int *lengths, const int *longest)
{
    padding[threadIdx.x] = *longest - lengths[threadIdx.x];
}

void run()
{
    Arena arena;
    int *lengths = arena.take<int>(COUNT), *longest = arena.take<int>(1);
    int *padding = arena.take<int>(COUNT);
    Work step = graphed([&] {
        if (!replay || fixed)
            CHECK(cudaMemsetAsync(longest, 0, sizeof(int), stream));
        find_longest<<<1, COUNT, 0, stream>>>(longest, lengths);
        find_padding<<<1, COUNT, 0, stream>>>(padding, lengths, longest);
    });
    for (int limit : {100, 200, 400, 150, 800}) {
        upload(lengths, random_values<int>(COUNT, 1, limit));
        step();
        show(padding, COUNT);
    }
}

} // namespace sticky_maximum
