/* Each of steps=N steps uploads random floats, scales them through 32 layers, and reads the result
 * back. No two activations are equal, so a recording stores them all. With `replay`, the layers run
 * in a graph. */
#include <stdint.h>

#include "support.h"

enum { LAYERS = 32, WIDTH = 8192 };

static CUdeviceptr activations[LAYERS + 1];

static void forward(void)
{
    for (unsigned layer = 0; layer < LAYERS; layer++)
        scale(stream, activations[layer + 1], activations[layer], 1.01F, WIDTH);
}

int main(int argc, char **argv)
{
    static float values[WIDTH];
    CUgraphExec exec = NULL;
    uint64_t state = 1;

    (void)argc;
    start_cuda();
    for (unsigned layer = 0; layer <= LAYERS; layer++)
        activations[layer] = new_floats(WIDTH, 0);
    if (has_word(argv, "replay")) {
        begin_capture();
        forward();
        exec = instantiate(end_capture());
    }
    for (unsigned step = 0; step < option(argv, "steps", 1); step++) {
        for (unsigned i = 0; i < WIDTH; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            values[i] = (float)(int32_t)(state >> 32) * 0x1p-31F;
        }
        CHECK(cuMemcpyHtoDAsync(activations[0], values, sizeof values, stream));
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            forward();
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuMemcpyDtoH(values, activations[LAYERS], sizeof values));
    }
    print_hex(values, sizeof values);
    return 0;
}
