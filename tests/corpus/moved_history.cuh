/* Bug: a full history moves to a larger place in the arena, and the graph reads the old one. */
#include "common.cuh"

namespace moved_history
{

constexpr int WIDTH = 32;

struct History {
    float *rows;
    int *length;
};

__global__ void pool_history(History history, float *pooled)
{
    float sum = 0;
    for (int row = 0; row < *history.length; row++)
        sum += history.rows[row * WIDTH + threadIdx.x];
    pooled[threadIdx.x] = sum / *history.length;
}

__global__ void squash(float *out, const float *pooled, const float2 *affine)
{
    out[threadIdx.x] = tanhf(pooled[threadIdx.x] * affine[threadIdx.x].x + affine[threadIdx.x].y);
}

void run()
{
    constexpr int FIRST_CAPACITY = 3;
    Arena arena;
    History history = {arena.take<float>(FIRST_CAPACITY * WIDTH), arena.take<int>(1)};
    float *affine = upload(arena.take<float>(2 * WIDTH), random_values(2 * WIDTH, -1, 1));
    float *pooled = arena.take<float>(WIDTH), *out = arena.take<float>(WIDTH);
    Work work = [&] {
        pool_history<<<1, WIDTH, 0, stream>>>(history, pooled);
        squash<<<1, WIDTH, 0, stream>>>(out, pooled, reinterpret_cast<float2 *>(affine));
    };
    Work step = graphed(work);
    for (int length = 1; length <= 5; length++) {
        if (length == FIRST_CAPACITY + 1) {
            float *larger = arena.take<float>(2 * FIRST_CAPACITY * WIDTH);
            copy_on_device(larger, history.rows, FIRST_CAPACITY * WIDTH);
            history.rows = larger;
            if (fixed)
                step = graphed(work);
        }
        upload(history.rows + (length - 1) * WIDTH, random_values(WIDTH, -1, 1));
        upload(history.length, {length});
        step();
        show(out, WIDTH);
    }
}

} // namespace moved_history
