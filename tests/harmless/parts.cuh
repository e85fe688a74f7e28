/* What the programs are made of: a few kernels over rows of floats, and the bug beside them. */
#pragma once

#include "../corpus/common.cuh"

constexpr int WIDTH = 32, ROWS = 3, BUCKET = 8, STEPS = 5, FIRST_WRONG_STEP = 3;

inline bool bug;

inline float *rows_of_zeros(int rows)
{
    return device_zeros<float>(rows * WIDTH);
}

inline std::vector<float> random_rows(int rows)
{
    return random_values(rows * WIDTH, -1, 1);
}

inline float *random_weights()
{
    return to_device(random_values(WIDTH * WIDTH, -0.3, 0.3));
}

/* A factor on the device that grows by 2% a step. With `bug`, its updates stop. */
struct Gain {
    float *value = to_device<float>({1});

    void update(int step) const
    {
        if (!bug || step < FIRST_WRONG_STEP)
            upload<float>(value, {1 + 0.02F * step});
    }
};

/* Calls `step` with each step's number, once the gain is updated. */
inline void for_each_step(const Gain &gain, const std::function<void(int)> &step)
{
    for (int number = 1; number <= STEPS; number++) {
        gain.update(number);
        step(number);
    }
}

/* Launches a block for each row. */
template <typename... Parameters, typename... Arguments>
void over_rows(int rows, void (*kernel)(Parameters...), Arguments... arguments)
{
    kernel<<<rows, WIDTH, 0, stream>>>(arguments...);
}

__device__ inline float dot(const float *row, const float *weights, int begin, int end)
{
    float sum = 0;
    for (int k = begin; k < end; k++)
        sum += row[k] * weights[k * WIDTH + threadIdx.x];
    return sum;
}

__global__ void project(float *out, const float *in, const float *weights)
{
    out[thread_index()] = dot(in + blockIdx.x * WIDTH, weights, 0, WIDTH);
}

__global__ void activate(float *out, const float *in)
{
    out[thread_index()] = tanhf(in[thread_index()]);
}

__global__ void amplify(float *out, const float *in, const float *gain)
{
    out[thread_index()] = in[thread_index()] * *gain;
}

__global__ void add(float *out, const float *left, const float *right)
{
    out[thread_index()] = left[thread_index()] + right[thread_index()];
}

/* The model that most programs run. */
struct Layer {
    Gain gain;
    float *weights = random_weights();
    float *in, *projected, *amplified, *out;

    explicit Layer(int capacity)
        : in(rows_of_zeros(capacity)), projected(rows_of_zeros(capacity)),
          amplified(rows_of_zeros(capacity)), out(rows_of_zeros(capacity))
    {
    }

    void finish(int rows) const
    {
        over_rows(rows, amplify, amplified, projected, gain.value);
        over_rows(rows, activate, out, amplified);
    }

    void forward(int rows) const
    {
        over_rows(rows, project, projected, in, weights);
        finish(rows);
    }

    void serve(const Work &step) const
    {
        for_each_step(gain, [&](int) {
            upload(in, random_rows(ROWS));
            step();
            show(out, ROWS * WIDTH);
        });
    }
};
