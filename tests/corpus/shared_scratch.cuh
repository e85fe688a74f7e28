/* Bug: two branches have one scratch buffer. */
#include "common.cuh"

namespace shared_scratch
{

constexpr int COUNT = 64;

__global__ void shift(float *out, const float *in, float amount)
{
    out[threadIdx.x] = in[threadIdx.x] + amount;
}

__global__ void square(float *out, const float *in)
{
    out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
}

void run()
{
    float *in = device_zeros<float>(COUNT), *scratch = device_zeros<float>(COUNT);
    float *left = device_zeros<float>(COUNT), *right = device_zeros<float>(COUNT);
    float *side_scratch = replay && !fixed ? scratch : device_zeros<float>(COUNT);
    cudaStream_t side;
    cudaEvent_t event;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&event));
    Work step = graphed([&] {
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaStreamWaitEvent(side, event));
        square<<<1, COUNT, 0, side>>>(side_scratch, in);
        shift<<<1, COUNT, 0, side>>>(right, side_scratch, 1);
        shift<<<1, COUNT, 0, stream>>>(scratch, in, 2);
        square<<<1, COUNT, 0, stream>>>(left, scratch);
        CHECK(cudaEventRecord(event, side));
        CHECK(cudaStreamWaitEvent(stream, event));
    });
    for (int frame = 0; frame < 3; frame++) {
        upload(in, random_values(COUNT, -1, 1));
        step();
        show(left, COUNT);
        show(right, COUNT);
    }
}

} // namespace shared_scratch
