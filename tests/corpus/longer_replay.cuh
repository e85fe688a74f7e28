/* Inconclusive: the replay run goes on for three steps after the eager run has ended. */
#include "common.cuh"

namespace longer_replay
{

constexpr int WIDTH = 64;

__global__ void grow(float *population)
{
    population[threadIdx.x] *= 2.5F * (1 - population[threadIdx.x]);
}

void run()
{
    float *population = to_device(random_values(WIDTH, 0.01, 0.2));
    Work step = graphed([&] { grow<<<1, WIDTH, 0, stream>>>(population); });
    for (int i = 0; i < (replay ? 7 : 4); i++) {
        step();
        show(population, WIDTH);
    }
}

} // namespace longer_replay
