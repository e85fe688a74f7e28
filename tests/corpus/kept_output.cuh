/* Bug: the last frame's features are kept by pointer, and the next replay overwrites them. */
#include "common.cuh"

namespace kept_output
{

constexpr int PIXELS = 128;

__global__ void find_edges(float *edges, const float *frame)
{
    edges[threadIdx.x] = frame[(threadIdx.x + 1) % PIXELS] - frame[threadIdx.x];
}

__global__ void find_motion(float *motion, const float *edges, const float *previous)
{
    motion[threadIdx.x] = edges[threadIdx.x] - previous[threadIdx.x];
}

void run()
{
    Arena arena;
    float *frame = arena.take<float>(PIXELS), *motion = arena.take<float>(PIXELS);
    float *previous = arena.take<float>(PIXELS), *edges = nullptr;
    Work encode = graphed([&] {
        edges = arena.take<float>(PIXELS);
        find_edges<<<1, PIXELS, 0, stream>>>(edges, frame);
    });
    for (int i = 0; i < 4; i++) {
        upload(frame, random_values(PIXELS, 0, 1));
        encode();
        find_motion<<<1, PIXELS, 0, stream>>>(motion, edges, previous);
        if (fixed)
            copy_on_device(previous, edges, PIXELS);
        else
            previous = edges;
        show(motion, PIXELS);
    }
}

} // namespace kept_output
