/* Bug: a loop that the host steers in the eager run is a conditional node, with a frozen rate. */
#include "common.cuh"

namespace device_loop
{

constexpr int WIDTH = 32;

__global__ void start(float *state, const float *in)
{
    state[threadIdx.x] = in[threadIdx.x];
}

__global__ void decay(float *state, float rate)
{
    state[threadIdx.x] *= rate;
}

__global__ void test(int *goes_on, const float *state)
{
    *goes_on = state[0] > 1;
}

__global__ void steer(cudaGraphConditionalHandle handle, const int *goes_on)
{
    cudaGraphSetConditional(handle, *goes_on);
}

__global__ void finish(float *out, const float *state)
{
    out[threadIdx.x] = state[threadIdx.x] + 1;
}

/* Adds a loop to the capture, and gives its body. */
cudaGraph_t add_loop(cudaGraphConditionalHandle *handle)
{
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t *last;
    size_t count;
    cudaGraphNode_t loop;
    CUgraphNodeParams params = {};
    CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, nullptr, &count));
    CALL_DRIVER(cuCtxGetCurrent, &params.conditional.ctx);
    CALL_DRIVER(cuGraphConditionalHandleCreate, &params.conditional.handle, graph,
                params.conditional.ctx, 1, CU_GRAPH_COND_ASSIGN_DEFAULT);
    params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    *handle = params.conditional.handle;
    params.conditional.type = CU_GRAPH_COND_TYPE_WHILE;
    params.conditional.size = 1;
    CALL_DRIVER(cuGraphAddNode, &loop, graph, last, nullptr, count, &params);
    CHECK(cudaStreamUpdateCaptureDependencies(stream, &loop, nullptr, 1,
                                              cudaStreamSetCaptureDependencies));
    return params.conditional.phGraph_out[0];
}

void run()
{
    float *in = device_zeros<float>(WIDTH), *state = device_zeros<float>(WIDTH);
    float *out = device_zeros<float>(WIDTH), rate;
    int *goes_on = device_zeros<int>(1);
    cudaStream_t inner;
    CHECK(cudaStreamCreateWithFlags(&inner, cudaStreamNonBlocking));
    auto turn = [&](cudaStream_t on) {
        decay<<<1, WIDTH, 0, on>>>(state, rate);
        test<<<1, 1, 0, on>>>(goes_on, state);
    };
    Work step, solve = [&] {
        start<<<1, WIDTH, 0, stream>>>(state, in);
        if (replay) {
            cudaGraphConditionalHandle handle;
            cudaGraph_t body = add_loop(&handle);
            CHECK(cudaStreamBeginCaptureToGraph(inner, body, nullptr, nullptr, 0,
                                                cudaStreamCaptureModeRelaxed));
            turn(inner);
            steer<<<1, 1, 0, inner>>>(handle, goes_on);
            CHECK(cudaStreamEndCapture(inner, &body));
        } else {
            do
                turn(stream);
            while (download(goes_on, 1)[0]);
        }
        finish<<<1, WIDTH, 0, stream>>>(out, state);
    };
    for (int i = 0; i < 4; i++) {
        rate = i < 2 ? 0.5f : 0.3f;
        if (i == 0 || (i == 2 && fixed))
            step = graphed(solve);
        upload(in, random_values(WIDTH, 4, 40));
        step();
        show(out, WIDTH);
    }
}

} // namespace device_loop
