/* Correct programs whose graphs work on more than the eager run does. */
#include "parts.cuh"

void padded_batch()
{
    int rows = replay ? BUCKET : ROWS;
    Layer layer(rows);
    layer.serve(graphed([&] { layer.forward(rows); }));
}

void junk_in_padding()
{
    int rows = replay ? BUCKET : ROWS;
    Layer layer(BUCKET);
    if (replay) {
        std::vector<float> junk(BUCKET * WIDTH, NAN);
        std::fill(junk.end() - 2 * WIDTH, junk.end(), 3e38F);
        upload(layer.in, junk);
    }
    layer.serve(graphed([&] { layer.forward(rows); }));
}

__global__ void amplify_live_rows(float *out, const float *in, const float *gain, const int *rows)
{
    if (int(blockIdx.x) < *rows)
        out[thread_index()] = in[thread_index()] * *gain;
}

void upper_bound_grid()
{
    Layer layer(BUCKET);
    int *live = device_zeros<int>(1), rows = BUCKET;
    Work step = graphed(
        [&] { over_rows(rows, amplify_live_rows, layer.out, layer.in, layer.gain.value, live); });
    for_each_step(layer.gain, [&](int number) {
        rows = 1 + number * 3 % 7;
        upload<int>(live, {rows});
        upload(layer.in, random_rows(rows));
        step();
        show(layer.out, rows * WIDTH);
    });
}
