/* Bug: the loader is made anew for the second epoch, and the graph waits for the old one's event.
 */
#include "common.cuh"

#include <memory>

namespace reopened_loader
{

constexpr int WIDTH = 64, EPOCHS = 2, BATCHES = 2;

__global__ void standardise(float *out, const float *batch)
{
    out[threadIdx.x] = (batch[threadIdx.x] - 0.5F) / 0.3F;
}

struct Loader {
    cudaStream_t copies;
    cudaEvent_t ready;

    Loader()
    {
        CHECK(cudaStreamCreateWithFlags(&copies, cudaStreamNonBlocking));
        CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
    }

    ~Loader()
    {
        CHECK(cudaEventDestroy(ready));
        CHECK(cudaStreamDestroy(copies));
    }

    void fetch(float *batch, float *staging)
    {
        std::copy_n(random_values(WIDTH, 0, 1).begin(), WIDTH, staging);
        CHECK(cudaMemcpyAsync(batch, staging, WIDTH * sizeof(float), cudaMemcpyDefault, copies));
        CHECK(cudaEventRecord(ready, copies));
    }
};

void run()
{
    float *batch = device_zeros<float>(WIDTH), *out = device_zeros<float>(WIDTH), *staging;
    CHECK(cudaMallocHost(&staging, WIDTH * sizeof(float)));
    CHECK(cudaStreamSynchronize(stream));
    auto loader = std::make_unique<Loader>();
    Work step = graphed([&] {
        CHECK(cudaStreamWaitEvent(stream, loader->ready, replay ? cudaEventWaitExternal : 0));
        standardise<<<1, WIDTH, 0, stream>>>(out, batch);
    });
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        if (epoch > 0 && !fixed)
            loader = std::make_unique<Loader>();
        for (int i = 0; i < BATCHES; i++) {
            loader->fetch(batch, staging);
            step();
            show(out, WIDTH);
        }
    }
}

} // namespace reopened_loader
