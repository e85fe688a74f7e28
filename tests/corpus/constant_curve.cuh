/* Bug: a __constant__ table, which no argument points to, is refreshed only at first. */
#include "common.cuh"

namespace constant_curve
{

constexpr int COUNT = 64, TERMS = 3;

__constant__ float terms[TERMS];

__global__ void apply_curve(float *out, const float *in)
{
    float x = in[threadIdx.x];
    out[threadIdx.x] = terms[0] + x * (terms[1] + x * terms[2]);
}

void run()
{
    float *in = device_zeros<float>(COUNT), *out = device_zeros<float>(COUNT);
    Work step = graphed([&] { apply_curve<<<1, COUNT, 0, stream>>>(out, in); });
    for (int frame = 0; frame < 4; frame++) {
        std::vector<float> curve = random_values(TERMS, -1, 1);
        if (!replay || fixed || frame < 2)
            CHECK(cudaMemcpyToSymbolAsync(terms, curve.data(), sizeof terms, 0,
                                          cudaMemcpyHostToDevice, stream));
        upload(in, random_values(COUNT, -1, 1));
        step();
        show(out, COUNT);
    }
}

} // namespace constant_curve
