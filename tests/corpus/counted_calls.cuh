/* Bug: each call passes its own number by value, as the warm-ups show. The graph keeps one. */
#include "common.cuh"

namespace counted_calls
{

constexpr int WIDTH = 32;

__global__ void dither(float *out, const float *in, int call)
{
    out[threadIdx.x] = in[threadIdx.x] + (threadIdx.x * 7 + call * 3) % 11;
}

void run()
{
    float *in = to_device(random_values(WIDTH, -1, 1)), *out = device_zeros<float>(WIDTH);
    int calls = replay ? 0 : 2;
    Work forward = [&] { dither<<<1, WIDTH, 0, stream>>>(out, in, calls++); };
    while (calls < 2)
        forward();
    Work step = graphed(forward);
    for (int i = 0; i < 3; i++) {
        if (fixed && i > 0)
            step = graphed(forward);
        step();
        show(out, WIDTH);
    }
}

} // namespace counted_calls
