/* Bug: each step stores into the next place of a log, and the graph always into the first. */
#include "common.cuh"

namespace indexed_log
{

constexpr int STEPS = 5;

__global__ void note_reading(float *place, const float *reading)
{
    *place = 2 * *reading;
}

__global__ void sum_log(float *sum, const float *log)
{
    *sum = 0;
    for (int i = 0; i < STEPS; i++)
        *sum += log[i];
}

void run()
{
    float *log = device_zeros<float>(STEPS);
    float *reading = device_zeros<float>(1), *sum = device_zeros<float>(1);
    int place = 0;
    Work work = [&] {
        note_reading<<<1, 1, 0, stream>>>(log + place, reading);
        sum_log<<<1, 1, 0, stream>>>(sum, log);
    };
    Work step = graphed(work);
    for (; place < STEPS; place++) {
        upload(reading, random_values(1, 1, 2));
        (fixed ? graphed(work) : step)();
        show(sum, 1);
    }
}

} // namespace indexed_log
