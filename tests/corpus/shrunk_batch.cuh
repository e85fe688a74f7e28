/* Bug: the batch gets smaller, and the graph still counts the rows that have left. */
#include "common.cuh"

namespace shrunk_batch
{

constexpr int MOST = 200, THREADS = 128;

__global__ void count_tokens(int *total, const int *lengths, int rows)
{
    if (int i = thread_index(); i < rows)
        atomicAdd(total, lengths[i]);
}

void run()
{
    int *lengths = device_zeros<int>(MOST), *total = device_zeros<int>(1);
    int rows = MOST;
    Work step = graphed([&] {
        CHECK(cudaMemsetAsync(total, 0, sizeof(int), stream));
        count_tokens<<<blocks_for(rows, THREADS), THREADS, 0, stream>>>(total, lengths, rows);
    });
    for (int next : {MOST, MOST, 90, 90}) {
        rows = next;
        if (fixed)
            CHECK(cudaMemsetAsync(lengths, 0, MOST * sizeof(int), stream));
        upload(lengths, random_values<int>(rows, 1, 100));
        step();
        show(total, 1);
    }
}

} // namespace shrunk_batch
