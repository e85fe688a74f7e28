/* Bug: the generator's state is passed by value, so every replay draws the same bools. */
#include "common.cuh"

namespace repeated_mask
{

constexpr int COUNT = 160;

struct Generator {
    unsigned long long seed, offset;
    /* Added to the offset unless null, so that a graph can advance it. */
    const unsigned long long *device_offset;
};

extern "C" __global__ void draw_mask(bool *keep, Generator generator)
{
    unsigned long long offset = generator.offset + threadIdx.x;
    if (generator.device_offset)
        offset += *generator.device_offset;
    unsigned long long bits = generator.seed + offset * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    keep[threadIdx.x] = (bits ^ bits >> 27) * 0x94d049bb133111eb >> 62 != 0;
}

extern "C" __global__ void apply_mask(float *out, const float *in, const bool *keep)
{
    out[threadIdx.x] = keep[threadIdx.x] ? in[threadIdx.x] / 0.75F : 0;
}

void run()
{
    float *in = to_device(random_values(COUNT, 1, 2)), *out = device_zeros<float>(COUNT);
    bool *keep = device_zeros<bool>(COUNT);
    auto *device_offset = fixed ? device_zeros<unsigned long long>(1) : nullptr;
    Generator generator = {42, 0, device_offset};
    Work step = graphed([&] {
        draw_mask<<<1, COUNT, 0, stream>>>(keep, generator);
        apply_mask<<<1, COUNT, 0, stream>>>(out, in, keep);
    });
    for (int i = 0; i < 4; i++) {
        if (fixed)
            upload(device_offset, {generator.offset});
        step();
        generator.offset += COUNT;
        show(out, COUNT);
    }
}

} // namespace repeated_mask
