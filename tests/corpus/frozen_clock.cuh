/* Bug: the time is a field of a struct passed by value. The float64 state is read at the end. */
#include "common.cuh"

namespace frozen_clock
{

constexpr int SPRINGS = 48;

struct Springs {
    double *position, *velocity, *force;
    double time, interval;
};

__global__ void find_forces(Springs springs)
{
    int i = threadIdx.x;
    springs.force[i] = 0.01 * springs.time - springs.position[i];
}

__global__ void integrate(double *position, double *velocity, const double *force, double interval)
{
    int i = threadIdx.x;
    velocity[i] += force[i] * interval;
    position[i] += velocity[i] * interval;
}

void run()
{
    Springs springs = {to_device(random_values<double>(SPRINGS, -1, 1)),
                       device_zeros<double>(SPRINGS), device_zeros<double>(SPRINGS), 0, 0.05};
    Work work = [&] {
        find_forces<<<1, SPRINGS, 0, stream>>>(springs);
        integrate<<<1, SPRINGS, 0, stream>>>(springs.position, springs.velocity, springs.force,
                                             springs.interval);
    };
    Work step = graphed(work);
    for (int i = 0; i < 12; i++) {
        if (fixed)
            step = graphed(work);
        step();
        springs.time += springs.interval;
    }
    show(springs.position, SPRINGS);
}

} // namespace frozen_clock
