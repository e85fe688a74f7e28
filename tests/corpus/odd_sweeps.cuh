/* Bug: a graph holds three sweeps between two buffers, so each replay starts from the wrong one. */
#include "common.cuh"

namespace odd_sweeps
{

constexpr int CELLS = 256, SWEEPS = 3;

extern "C" __global__ void relax(float *next, const float *field)
{
    int i = threadIdx.x;
    next[i] = (field[(i + CELLS - 1) % CELLS] + 2 * field[i] + field[(i + 1) % CELLS]) / 4;
}

void run()
{
    float *field = to_device(random_values(CELLS, 0, 1)), *spare = device_zeros<float>(CELLS);
    Work step = graphed([&] {
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            relax<<<1, CELLS, 0, stream>>>(spare, field);
            std::swap(field, spare);
        }
        if (fixed)
            copy_on_device(spare, field, CELLS);
    });
    for (int i = 1; i <= 6; i++) {
        step();
        if (i % 2 == 0)
            show(field, CELLS);
    }
}

} // namespace odd_sweeps
