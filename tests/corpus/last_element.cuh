/* Bug: the last element of a long input is refreshed only at first. Only digests are kept. */
#pragma once

#include "common.cuh"

namespace last_element
{

constexpr int COUNT = 3000, THREADS = 128;

__global__ void add_loads(float *out, const float *in, const float *loads)
{
    if (int i = thread_index(); i < COUNT)
        out[i] = in[i] + loads[i];
}

void run()
{
    float *in = device_zeros<float>(COUNT), *out = device_zeros<float>(COUNT);
    float *loads = to_device(random_values(COUNT, -1, 1));
    Work step = graphed(
        [&] { add_loads<<<blocks_for(COUNT, THREADS), THREADS, 0, stream>>>(out, in, loads); });
    for (int frame = 0; frame < 4; frame++) {
        upload(in, random_values(COUNT, -1, 1));
        if (!replay || fixed || frame < 2)
            upload(loads + COUNT - 1, {5.0f * frame});
        step();
        show(out, COUNT);
    }
}

} // namespace last_element
