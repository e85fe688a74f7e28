/* Correct: the graph launches for the longest input and sums in more splits. No type is known. */
#include "common.cuh"

namespace upper_bound_grid
{

constexpr int WIDTH = 32, MAX_ROWS = 96, MAX_SPLITS = 8;

extern "C" __global__ void weigh_rows(float *weighed, const float *in, const int *rows)
{
    if (int(blockIdx.x) < *rows)
        weighed[thread_index()] = in[thread_index()] / (1 + blockIdx.x);
}

extern "C" __global__ void sum_splits(float *partial, const float *weighed, const int *rows)
{
    float sum = 0;
    for (int row = blockIdx.x; row < *rows; row += gridDim.x)
        sum += weighed[row * WIDTH + threadIdx.x];
    partial[thread_index()] = sum;
}

extern "C" __global__ void combine_splits(float *out, const float *partial, int splits)
{
    float sum = 0;
    for (int split = 0; split < splits; split++)
        sum += partial[split * WIDTH + threadIdx.x];
    out[threadIdx.x] = sum;
}

void run()
{
    float *in = device_zeros<float>(MAX_ROWS * WIDTH), *out = device_zeros<float>(WIDTH);
    float *weighed = device_zeros<float>(MAX_ROWS * WIDTH);
    float *partial = device_zeros<float>(MAX_SPLITS * WIDTH);
    int rows = MAX_ROWS, *device_rows = device_zeros<int>(1);
    Work step = graphed([&] {
        int splits = blocks_for(rows, MAX_ROWS / MAX_SPLITS);
        weigh_rows<<<rows, WIDTH, 0, stream>>>(weighed, in, device_rows);
        sum_splits<<<splits, WIDTH, 0, stream>>>(splits > 1 ? partial : out, weighed, device_rows);
        if (splits > 1)
            combine_splits<<<1, WIDTH, 0, stream>>>(out, partial, splits);
    });
    for (int next : {10, 30, 96, 50}) {
        rows = next;
        upload(in, random_values(rows * WIDTH, -1, 1));
        upload(device_rows, {rows});
        step();
        show(out, WIDTH);
    }
}

} // namespace upper_bound_grid
