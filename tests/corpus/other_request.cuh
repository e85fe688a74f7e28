/* Inconclusive: the fourth input that the runs upload is not the same one. */
#include "common.cuh"

namespace other_request
{

constexpr int WIDTH = 64;

__global__ void accumulate(float *state, const float *in)
{
    state[threadIdx.x] = state[threadIdx.x] / 2 + in[threadIdx.x];
}

void run()
{
    float *in = device_zeros<float>(WIDTH), *state = device_zeros<float>(WIDTH);
    Work step = graphed([&] { accumulate<<<1, WIDTH, 0, stream>>>(state, in); });
    for (int i = 0; i < 6; i++) {
        std::vector<float> request = random_values(WIDTH, -1, 1);
        if (replay && i == 3)
            std::reverse(request.begin(), request.end());
        upload(in, request);
        step();
        show(state, WIDTH);
    }
}

} // namespace other_request
