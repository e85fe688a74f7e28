/* Bug: a sum keeps the length that it was captured with. Its grid is the same for any length. */
#include "common.cuh"

namespace growing_sum
{

__global__ void sum_squares(float *sum, const float *in, int count)
{
    *sum = 0;
    for (int i = 0; i < count; i++)
        *sum += in[i] * in[i];
}

void run()
{
    float *in = device_zeros<float>(100), *sum = device_zeros<float>(1);
    int count = 50;
    Work work = [&] { sum_squares<<<1, 1, 0, stream>>>(sum, in, count); };
    Work step = graphed(work);
    for (; count < 70; count += 5) {
        upload(in, random_values(count, -1, 1));
        (fixed ? graphed(work) : step)();
        show(sum, 1);
    }
}

} // namespace growing_sum
