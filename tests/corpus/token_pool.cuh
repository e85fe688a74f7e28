/* Bug: each token captures and updates a graph whose buffers are a pool's, until that stops. */
#include "common.cuh"

namespace token_pool
{

constexpr int WIDTH = 32, TOKENS = 6, LAYERS = 2;

/* Temporaries come off a stack in one allocation, so each layer reuses the last one's. */
class Temporary
{
  public:
    Temporary() : data(top())
    {
        top() += WIDTH;
    }
    ~Temporary()
    {
        top() -= WIDTH;
    }
    float *const data;

    static float *&top()
    {
        static float *next = device_zeros<float>(1 << 18);
        return next;
    }
};

__global__ void project(float *out, const float *in, const float *weights)
{
    float sum = 0;
    for (int i = 0; i < WIDTH; i++)
        sum += in[i] * weights[i * WIDTH + threadIdx.x];
    out[threadIdx.x] = sum;
}

__global__ void rotate(float *out, const float *in, int position)
{
    out[threadIdx.x] = in[threadIdx.x] + in[threadIdx.x ^ 1] * position / 8;
}

__global__ void add(float *state, const float *update)
{
    state[threadIdx.x] += update[threadIdx.x];
}

void run()
{
    float *weights = to_device(random_values(LAYERS * WIDTH * WIDTH, -0.2, 0.2));
    Temporary state;
    cudaGraphExec_t exec = nullptr;
    for (int position = 0; position < TOKENS; position++) {
        Work forward = [&] {
            for (int layer = 0; layer < LAYERS; layer++) {
                Temporary projected, rotated;
                project<<<1, WIDTH, 0, stream>>>(projected.data, state.data,
                                                 weights + layer * WIDTH * WIDTH);
                rotate<<<1, WIDTH, 0, stream>>>(rotated.data, projected.data, position);
                add<<<1, WIDTH, 0, stream>>>(state.data, rotated.data);
            }
        };
        upload(state.data, random_values(WIDTH, -1, 1));
        cudaGraphExecUpdateResultInfo outcome;
        if (replay && !exec)
            exec = instantiate(capture(forward));
        else if (replay && (fixed || position < 3))
            CHECK(cudaGraphExecUpdate(exec, capture(forward), &outcome));
        if (replay)
            CHECK(cudaGraphLaunch(exec, stream));
        else
            forward();
        show(state.data, WIDTH);
    }
}

} // namespace token_pool
