/* Bug: padding rows are zeros, so their norm is NaN, and a weight of zero does not mask that. */
#include "common.cuh"

namespace masked_nan
{

constexpr int WIDTH = 32, BUCKET = 4;

__global__ void normalise(float *out, const float *in)
{
    const float *row = in + blockIdx.x * WIDTH;
    float squares = 0;
    for (int i = 0; i < WIDTH; i++)
        squares += row[i] * row[i];
    out[thread_index()] = row[threadIdx.x] / sqrtf(squares);
}

__global__ void mix_rows(float *mixed, const float *rows, const float *weights, int count)
{
    float sum = 0;
    for (int row = 0; row < count; row++)
        sum += weights[row] * rows[row * WIDTH + threadIdx.x];
    mixed[threadIdx.x] = sum;
}

void run()
{
    float *in = device_zeros<float>(BUCKET * WIDTH), *rows = device_zeros<float>(BUCKET * WIDTH);
    float *weights = device_zeros<float>(BUCKET), *mixed = device_zeros<float>(WIDTH);
    int count = BUCKET;
    Work step = graphed([&] {
        normalise<<<count, WIDTH, 0, stream>>>(rows, in);
        mix_rows<<<1, WIDTH, 0, stream>>>(mixed, rows, weights, count);
    });
    for (int size : {4, 4, 3, 4}) {
        count = size;
        if (replay) {
            upload(in, std::vector<float>(BUCKET * WIDTH, fixed ? 1 : 0));
            CHECK(cudaMemsetAsync(weights, 0, BUCKET * sizeof(float), stream));
        }
        upload(in, random_values(size * WIDTH, -1, 1));
        upload(weights, random_values(size, 0.1, 1));
        step();
        show(mixed, WIDTH);
    }
}

} // namespace masked_nan
