/* Correct: a table of pointers into an arena that the runs lay out differently, with scratch junk.
 */
#include "common.cuh"

namespace pointer_table
{

constexpr int TENSORS = 3, WIDTH = 32, SCRATCH = 256;

__global__ void list_tensors(float **table, float *first, int stride)
{
    table[threadIdx.x] = first + threadIdx.x * stride;
}

extern "C" __global__ void square_all(float *scratch, float *const *table)
{
    float value = table[blockIdx.x][threadIdx.x];
    scratch[thread_index()] = value * value;
}

extern "C" __global__ void sum_squares(float *norms, const float *scratch)
{
    float sum = 0;
    for (int i = 0; i < WIDTH; i++)
        sum += scratch[threadIdx.x * WIDTH + i];
    norms[threadIdx.x] = sum;
}

void run()
{
    Arena arena;
    int stride = replay ? 2 * WIDTH : WIDTH;
    float *tensors = arena.take<float>(TENSORS * stride), *norms = arena.take<float>(TENSORS);
    float **table = arena.take<float *>(TENSORS), *scratch = arena.take<float>(SCRATCH);
    CHECK(cudaMemsetAsync(scratch, replay ? 0xff : 0x3c, SCRATCH * sizeof(float), stream));
    Work step = graphed([&] {
        list_tensors<<<1, TENSORS, 0, stream>>>(table, tensors, stride);
        square_all<<<TENSORS, WIDTH, 0, stream>>>(scratch, table);
        sum_squares<<<1, TENSORS, 0, stream>>>(norms, scratch);
    });
    for (int i = 0; i < 4; i++) {
        for (int tensor = 0; tensor < TENSORS; tensor++)
            upload(tensors + tensor * stride, random_values(WIDTH, -1, 1));
        step();
        show(norms, TENSORS);
    }
}

} // namespace pointer_table
