/* Bug: a lookup table goes back to the arena after capture, and a log takes its place. */
#include "common.cuh"

namespace recycled_block
{

constexpr int LEVELS = 16, CODES = 64;

extern "C" __global__ void build_levels(float *levels)
{
    levels[threadIdx.x] = sinhf((threadIdx.x - 7.5F) / 4);
}

extern "C" __global__ void dequantise(float *out, const unsigned char *codes, const float *levels)
{
    out[threadIdx.x] = levels[codes[threadIdx.x]];
}

extern "C" __global__ void log_sample(float *log, const float *out)
{
    log[threadIdx.x] = out[threadIdx.x * (CODES / LEVELS)];
}

void run()
{
    Arena arena;
    unsigned char *codes = arena.take<unsigned char>(CODES);
    float *out = arena.take<float>(CODES), *levels = arena.take<float>(LEVELS);
    build_levels<<<1, LEVELS, 0, stream>>>(levels);
    Work step = graphed([&] { dequantise<<<1, CODES, 0, stream>>>(out, codes, levels); });
    /* The graph path takes the table to be of no more use once capture is over. */
    float *free_block = replay && !fixed ? levels : nullptr;
    for (int i = 0; i < 4; i++) {
        upload(codes, random_values<unsigned char>(CODES, 0, LEVELS));
        step();
        if (i == 1) {
            float *log = free_block ? free_block : arena.take<float>(LEVELS);
            log_sample<<<1, LEVELS, 0, stream>>>(log, out);
        }
        show(out, CODES);
    }
}

} // namespace recycled_block
