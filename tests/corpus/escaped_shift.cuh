/* Bug: a kernel goes to a stream that the capture does not join. The warm-up has the same data. */
#include "common.cuh"

namespace escaped_shift
{

constexpr int WIDTH = 32;

__global__ void halve(float *hidden, const float *in)
{
    hidden[threadIdx.x] = in[threadIdx.x] / 2;
}

__global__ void shift(float *hidden)
{
    hidden[threadIdx.x] += 1;
}

__global__ void square(float *out, const float *hidden)
{
    out[threadIdx.x] = hidden[threadIdx.x] * hidden[threadIdx.x];
}

void run()
{
    float *in = to_device(random_values(WIDTH, -1, 1));
    float *hidden = device_zeros<float>(WIDTH), *out = device_zeros<float>(WIDTH);
    cudaStream_t side, shift_stream = stream;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    Work forward = [&] {
        halve<<<1, WIDTH, 0, stream>>>(hidden, in);
        shift<<<1, WIDTH, 0, shift_stream>>>(hidden);
        square<<<1, WIDTH, 0, stream>>>(out, hidden);
    };
    if (replay)
        forward();
    CHECK(cudaDeviceSynchronize());
    if (replay && !fixed)
        shift_stream = side;
    Work step = graphed(forward);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 2; i++) {
        step();
        show(out, WIDTH);
    }
}

} // namespace escaped_shift
