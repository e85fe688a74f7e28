/* Bug: a branch's result is read before the join. Half of it is zeros, so no probe sees those
 * stored. */
#include "common.cuh"

namespace unawaited_gate
{

constexpr int COUNT = 128;

__global__ void rectify(float *gate, const float *in)
{
    gate[threadIdx.x] = fmaxf(in[threadIdx.x], 0);
}

__global__ void apply_gate(float *out, const float *in, const float *gate)
{
    out[threadIdx.x] = in[threadIdx.x] * gate[threadIdx.x];
}

void run()
{
    float *in = device_zeros<float>(COUNT), *gate = device_zeros<float>(COUNT);
    float *out = device_zeros<float>(COUNT);
    cudaStream_t side;
    cudaEvent_t event;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&event));
    Work step = graphed([&] {
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaStreamWaitEvent(side, event));
        rectify<<<1, COUNT, 0, side>>>(gate, in);
        CHECK(cudaEventRecord(event, side));
        if (!replay || fixed)
            CHECK(cudaStreamWaitEvent(stream, event));
        apply_gate<<<1, COUNT, 0, stream>>>(out, in, gate);
        CHECK(cudaStreamWaitEvent(stream, event));
    });
    for (int frame = 0; frame < 2; frame++) {
        upload(in, random_values(COUNT, -1, 1));
        step();
        show(out, COUNT);
    }
}

} // namespace unawaited_gate
