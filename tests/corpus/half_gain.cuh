/* Bug: a gain is passed by value, as a 16-bit float. */
#include "common.cuh"

namespace half_gain
{

constexpr int COUNT = 64;

__global__ void amplify(__half *out, const __half *in, __half gain)
{
    out[threadIdx.x] = __hmul(gain, in[threadIdx.x]);
}

void run()
{
    __half *in = device_zeros<__half>(COUNT), *out = device_zeros<__half>(COUNT);
    float gain = 1;
    Work work = [&] { amplify<<<1, COUNT, 0, stream>>>(out, in, __half(gain)); };
    Work step = graphed(work);
    for (; gain < 2; gain += 0.25f) {
        upload(in, random_values<__half>(COUNT, -1, 1));
        (fixed ? graphed(work) : step)();
        show(out, COUNT);
    }
}

} // namespace half_gain
