/* Bug: two layers stage their gains in one pinned buffer, so both copy nodes read the second's. */
#include "common.cuh"

namespace shared_staging
{

constexpr int WIDTH = 96, LAYERS = 2;

__global__ void apply_gains(float *x, const float *gains)
{
    x[threadIdx.x] = tanhf(x[threadIdx.x] * gains[threadIdx.x]);
}

void run()
{
    float *x = device_zeros<float>(WIDTH), *gains = device_zeros<float>(WIDTH), *staging;
    CHECK(cudaMallocHost(&staging, LAYERS * WIDTH * sizeof(float)));
    std::vector<float> layer_gains = random_values(LAYERS * WIDTH, 0.5, 2);
    Work step = graphed([&] {
        for (int layer = 0; layer < LAYERS; layer++) {
            float *source = staging + (fixed ? layer * WIDTH : 0);
            if (!replay)
                CHECK(cudaStreamSynchronize(stream));
            std::copy_n(&layer_gains[layer * WIDTH], WIDTH, source);
            CHECK(cudaMemcpyAsync(gains, source, WIDTH * sizeof(float), cudaMemcpyHostToDevice,
                                  stream));
            apply_gains<<<1, WIDTH, 0, stream>>>(x, gains);
        }
    });
    for (int i = 0; i < 3; i++) {
        upload(x, random_values(WIDTH, -1, 1));
        step();
        show(x, WIDTH);
    }
}

} // namespace shared_staging
