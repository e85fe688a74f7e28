/* Bug: a gain is frozen in a graph that allocates its own scratch, and so can hold no probes. */
#include "common.cuh"

namespace allocating_graph
{

constexpr int WIDTH = 32;

__global__ void offset(float *out, const float *in)
{
    out[threadIdx.x] = in[threadIdx.x] + 1;
}

__global__ void amplify(float *out, const float *in, float gain)
{
    out[threadIdx.x] = in[threadIdx.x] * gain;
}

__global__ void square(float *out, const float *in)
{
    out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
}

void run()
{
    float *in = device_zeros<float>(WIDTH), *hidden = device_zeros<float>(WIDTH);
    float *amplified = device_zeros<float>(WIDTH), *out = device_zeros<float>(WIDTH);
    float gain;
    Work step, forward = [&] {
        float *scratch;
        CHECK(cudaMallocAsync(&scratch, WIDTH * sizeof(float), stream));
        offset<<<1, WIDTH, 0, stream>>>(scratch, in);
        square<<<1, WIDTH, 0, stream>>>(hidden, scratch);
        amplify<<<1, WIDTH, 0, stream>>>(amplified, hidden, gain);
        offset<<<1, WIDTH, 0, stream>>>(hidden, amplified);
        square<<<1, WIDTH, 0, stream>>>(out, hidden);
        CHECK(cudaFreeAsync(scratch, stream));
    };
    for (int i = 0; i < 4; i++) {
        gain = i < 2 ? 0.5f : 0.75f;
        if (i == 0 || (i == 2 && fixed))
            step = graphed(forward);
        upload(in, random_values(WIDTH, -1, 1));
        step();
        show(out, WIDTH);
    }
}

} // namespace allocating_graph
