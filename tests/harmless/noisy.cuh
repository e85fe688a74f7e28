/* Programs for --noise: one is far noisier than its type, and one has a bug far below it. */
#include "parts.cuh"

/* Large terms that cancel leave each order of the additions another sum. */
__global__ void sum_cancelling(float *sums, const float *terms, const float *gain)
{
    float *sum = &sums[threadIdx.x];
    atomicAdd(sum, blockIdx.x % 2 ? 2e4F : -2e4F);
    atomicAdd(sum, terms[thread_index()] * *gain);
}

/* The gain is the number of the step. With `bug`, its updates stop. */
void cancelling_sums()
{
    constexpr int MANY = 64;
    Gain gain;
    float *terms = rows_of_zeros(MANY), *sums = rows_of_zeros(1), *out = rows_of_zeros(1);
    Work step = graphed([&] {
        CHECK(cudaMemsetAsync(sums, 0, WIDTH * sizeof *sums, stream));
        over_rows(MANY, sum_cancelling, sums, terms, gain.value);
        over_rows(1, add, out, sums, sums);
    });
    for (int number = 1; number <= STEPS; number++) {
        if (!bug || number < FIRST_WRONG_STEP)
            upload<float>(gain.value, {float(number)});
        upload(terms, random_rows(MANY));
        step();
        show(out, WIDTH);
    }
}

__global__ void decay(float *out, const float *in, float factor)
{
    out[thread_index()] = in[thread_index()] * factor;
}

__global__ void sum_rows_atomically(float *sums, const float *rows)
{
    atomicAdd(&sums[threadIdx.x], rows[thread_index()]);
}

/* The factor changes by two parts in a million. With `bug`, the graph is not captured again. */
void slight_decay()
{
    constexpr int MANY = 16;
    float *in = rows_of_zeros(MANY), *decayed = rows_of_zeros(MANY), *sums = rows_of_zeros(1);
    float factor = 0.9F;
    Work forward = [&] {
        CHECK(cudaMemsetAsync(sums, 0, WIDTH * sizeof *sums, stream));
        over_rows(MANY, decay, decayed, in, factor);
        over_rows(MANY, sum_rows_atomically, sums, decayed);
    };
    Work step = graphed(forward);
    for (int number = 1; number <= STEPS; number++) {
        if (number == FIRST_WRONG_STEP) {
            factor *= 1 + 2e-6F;
            step = bug ? step : graphed(forward);
        }
        upload(in, random_rows(MANY));
        step();
        show(sums, WIDTH);
    }
}
