/* Correct programs whose runs move data differently, or keep it in other places. */
#include "parts.cuh"

void extra_copies()
{
    Layer layer(ROWS);
    float *request = replay ? rows_of_zeros(ROWS) : layer.in;
    float *result = replay ? rows_of_zeros(ROWS) : layer.out;
    Work step = graphed([&] { layer.forward(ROWS); });
    for_each_step(layer.gain, [&](int) {
        upload(request, random_rows(ROWS));
        if (replay)
            copy_on_device(layer.in, request, ROWS * WIDTH);
        step();
        if (replay)
            copy_on_device(result, layer.out, ROWS * WIDTH);
        show(result, ROWS * WIDTH);
    });
}

void fewer_copies()
{
    Layer layer(ROWS);
    upload(layer.in, random_rows(ROWS));
    Work step = graphed([&] {
        layer.forward(ROWS);
        if (replay)
            copy_on_device(layer.in, layer.out, ROWS * WIDTH);
    });
    for_each_step(layer.gain, [&](int) {
        step();
        if (!replay)
            upload(layer.in, download(layer.out, ROWS * WIDTH));
    });
    show(layer.out, ROWS * WIDTH);
}

struct Operands {
    float *out;
    const float *const *rows;
    const float *gain;
};

__global__ void list_rows(const float **table, const float *first)
{
    table[threadIdx.x] = first + threadIdx.x * WIDTH;
}

__global__ void amplify_listed_rows(Operands operands)
{
    operands.out[thread_index()] = operands.rows[blockIdx.x][threadIdx.x] * *operands.gain;
}

void other_addresses()
{
    if (replay)
        rows_of_zeros(1000);
    Layer layer(ROWS);
    const float **table = device_zeros<const float *>(ROWS);
    layer.serve(graphed([&] {
        over_rows(ROWS, project, layer.projected, layer.in, layer.weights);
        list_rows<<<1, ROWS, 0, stream>>>(table, layer.projected);
        over_rows(ROWS, amplify_listed_rows, Operands{layer.out, table, layer.gain.value});
    }));
}

/* A record has a word to spare, which gets whatever the workspace held. */
__global__ void project_into_records(float2 *records, const float *in, const float *weights,
                                     const float *workspace)
{
    records[thread_index()] = {dot(in + blockIdx.x * WIDTH, weights, 0, WIDTH),
                               workspace[thread_index()]};
}

__global__ void unpack_records(float *out, const float2 *records)
{
    out[thread_index()] = records[thread_index()].x;
}

__global__ void scribble(float *workspace, float value)
{
    workspace[thread_index()] = value * (1 + threadIdx.x);
}

void scratch_junk()
{
    Layer layer(ROWS);
    float *workspace = rows_of_zeros(ROWS);
    float2 *records = device_zeros<float2>(ROWS * WIDTH);
    if (replay)
        over_rows(ROWS, scribble, workspace, 7.0F);
    layer.serve(graphed([&] {
        over_rows(ROWS, project_into_records, records, layer.in, layer.weights, workspace);
        over_rows(ROWS, unpack_records, layer.projected, records);
        layer.finish(ROWS);
    }));
}
