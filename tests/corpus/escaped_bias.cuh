/* Bug: an in-place kernel goes to a library's own stream, not the graph. Inputs never change. */
#include "common.cuh"

namespace escaped_bias
{

constexpr int WIDTH = 64;

__global__ void scale(__half *hidden, const __half *in, const __half *gain)
{
    hidden[threadIdx.x] = float(in[threadIdx.x]) * float(gain[threadIdx.x]);
}

__global__ void add_bias(__half *hidden, const __half *bias)
{
    hidden[threadIdx.x] = float(hidden[threadIdx.x]) + float(bias[threadIdx.x]);
}

__global__ void rectify(__half *out, const __half *hidden)
{
    out[threadIdx.x] = fmaxf(float(hidden[threadIdx.x]), 0);
}

void run()
{
    __half *in = to_device(random_values<__half>(WIDTH, -1, 1));
    __half *gain = to_device(random_values<__half>(WIDTH, 1, 2));
    __half *bias = to_device(random_values<__half>(WIDTH, -1, 1));
    __half *hidden = device_zeros<__half>(WIDTH), *out = device_zeros<__half>(WIDTH);
    cudaStream_t library_stream = stream;
    if (replay && !fixed)
        CHECK(cudaStreamCreateWithFlags(&library_stream, cudaStreamNonBlocking));
    CHECK(cudaDeviceSynchronize());
    Work step = graphed([&] {
        scale<<<1, WIDTH, 0, stream>>>(hidden, in, gain);
        add_bias<<<1, WIDTH, 0, library_stream>>>(hidden, bias);
        rectify<<<1, WIDTH, 0, stream>>>(out, hidden);
    });
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 3; i++) {
        step();
        show(out, WIDTH);
    }
}

} // namespace escaped_bias
