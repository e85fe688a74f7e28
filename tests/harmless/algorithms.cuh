/* Correct programs whose graphs compute the same thing another way. */
#include "parts.cuh"

__global__ void project_in_splits(float *partial, const float *in, const float *weights)
{
    int length = WIDTH / gridDim.y, begin = blockIdx.y * length;
    partial[blockIdx.y * ROWS * WIDTH + thread_index()] =
        dot(in + blockIdx.x * WIDTH, weights, begin, begin + length);
}

__global__ void combine_splits(float *out, const float *partial, int splits)
{
    float sum = 0;
    for (int split = 0; split < splits; split++)
        sum += partial[split * ROWS * WIDTH + thread_index()];
    out[thread_index()] = sum;
}

/* The eager run takes one split or two, and with one it has nothing to combine. */
void other_split_counts()
{
    constexpr int MOST_SPLITS = 4;
    Layer layer(ROWS);
    float *partial = rows_of_zeros(MOST_SPLITS * ROWS);
    int launches = 0;
    layer.serve(graphed([&] {
        int splits = replay ? MOST_SPLITS : 1 + launches++ % 2;
        project_in_splits<<<dim3(ROWS, splits), WIDTH, 0, stream>>>(
            splits > 1 ? partial : layer.projected, layer.in, layer.weights);
        if (splits > 1)
            over_rows(ROWS, combine_splits, layer.projected, partial, splits);
        layer.finish(ROWS);
    }));
}

__global__ void project_by_columns(float *workspace, const float *weights, const float *in,
                                   float *out)
{
    int row = threadIdx.x, column = blockIdx.x;
    float *halves = workspace + 2 * thread_index();
    halves[0] = halves[1] = 0;
    for (int k = WIDTH - 1; k >= 0; k--)
        halves[k % 2] += in[row * WIDTH + k] * weights[k * WIDTH + column];
    out[row * WIDTH + column] = halves[0] + halves[1];
}

void other_gemm()
{
    Layer layer(ROWS);
    float *workspace = replay ? rows_of_zeros(2 * ROWS) : nullptr;
    layer.serve(graphed([&] {
        if (replay)
            project_by_columns<<<WIDTH, ROWS, 0, stream>>>(workspace, layer.weights, layer.in,
                                                           layer.projected);
        else
            over_rows(ROWS, project, layer.projected, layer.in, layer.weights);
        layer.finish(ROWS);
    }));
}

__global__ void project_add_activate(float *out, const float *in, const float *weights)
{
    out[thread_index()] =
        tanhf(dot(in + blockIdx.x * WIDTH, weights, 0, WIDTH / 2) +
              dot(in + blockIdx.x * WIDTH, weights, WIDTH / 2, WIDTH) + in[thread_index()]);
}

/* One kernel stands for three, in the graph or else in the eager run. They meet at `amplify`. */
void fusion(bool fused)
{
    Layer layer(ROWS);
    float *product = rows_of_zeros(ROWS), *sum = rows_of_zeros(ROWS);
    layer.serve(graphed([&] {
        if (fused) {
            over_rows(ROWS, project_add_activate, layer.projected, layer.in, layer.weights);
        } else {
            over_rows(ROWS, project, product, layer.in, layer.weights);
            over_rows(ROWS, add, sum, product, layer.in);
            over_rows(ROWS, activate, layer.projected, sum);
        }
        layer.finish(ROWS);
    }));
}

__global__ void project_amplify(float *out, const float *in, const float *weights,
                                const float *gain)
{
    out[thread_index()] = dot(in + blockIdx.x * WIDTH, weights, 0, WIDTH) * *gain;
}

/* The gain is read inside the fused kernel. */
void fused_gain()
{
    Layer layer(ROWS);
    layer.serve(graphed([&] {
        if (!replay)
            return layer.forward(ROWS);
        over_rows(ROWS, project_amplify, layer.amplified, layer.in, layer.weights,
                  layer.gain.value);
        over_rows(ROWS, activate, layer.out, layer.amplified);
    }));
}

/* As PyTorch passes a generator's state: by value, or under capture by pointer. */
struct Generator {
    union Word {
        long value;
        const long *pointer;
    } seed, offset;
    long by_pointer;
};

__global__ void add_random(float *out, const float *in, Generator generator)
{
    unsigned long bits = generator.by_pointer ? *generator.seed.pointer : generator.seed.value;
    bits = (bits << 32) + thread_index() +
           (generator.by_pointer ? *generator.offset.pointer : generator.offset.value);
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    out[thread_index()] = in[thread_index()] + ldexpf(bits >> 40, -24);
}

__global__ void fill_word(long *word, long value)
{
    *word = value;
}

void draw_random(long seed, bool advances)
{
    Layer layer(ROWS);
    long *seed_word = device_zeros<long>(1), *offset_word = device_zeros<long>(1), offset = 0;
    Work draw = graphed([&] {
        Generator generator = {{seed}, {offset}, replay};
        if (replay) {
            generator.seed.pointer = seed_word;
            generator.offset.pointer = offset_word;
        }
        over_rows(ROWS, add_random, layer.projected, layer.in, generator);
        layer.finish(ROWS);
    });
    layer.serve([&] {
        if (replay) {
            fill_word<<<1, 1, 0, stream>>>(seed_word, seed);
            fill_word<<<1, 1, 0, stream>>>(offset_word, offset);
        }
        draw();
        offset += advances ? ROWS * WIDTH : 0;
    });
}

__global__ void count_step(float *count)
{
    *count += 1;
}

__global__ void find_step_size(float *size, const float *count)
{
    *size = 0.1F / (1 - powf(0.9F, *count));
}

__global__ void descend(float *weights, const float *gradient, float size)
{
    weights[thread_index()] -= size * gradient[thread_index()];
}

__global__ void descend_by_pointer(float *weights, const float *gradient, const float *size)
{
    weights[thread_index()] -= *size * gradient[thread_index()];
}

void capturable_optimiser()
{
    Layer layer(ROWS);
    float *count = device_zeros<float>(1), *size = device_zeros<float>(1);
    int steps = 0;
    layer.serve(graphed([&] {
        layer.forward(ROWS);
        if (!replay)
            return over_rows(ROWS, descend, layer.weights, layer.out,
                             float(0.1 / (1 - std::pow(0.9, ++steps))));
        count_step<<<1, 1, 0, stream>>>(count);
        find_step_size<<<1, 1, 0, stream>>>(size, count);
        over_rows(ROWS, descend_by_pointer, layer.weights, layer.out, size);
    }));
}
