/* One graph passes random bits of each element type through a buffer that it then clears, so they
 * are there only inside the replay. It is replayed twice, and prints what came out of each. */
#include <stdint.h>

#include "support.h"

enum { ELEMENTS = 1001, REPLAYS = 2 };

static struct {
    const char *mangled;
    unsigned width;
    CUdeviceptr in, hidden, out;
} types[] = {
    {.mangled = "f", .width = 4},
    {.mangled = "13__nv_bfloat16", .width = 2},
    {.mangled = "6__half", .width = 2},
    {.mangled = "13__nv_fp8_e4m3", .width = 1},
    {.mangled = "13__nv_fp8_e5m2", .width = 1},
    {.mangled = "d", .width = 8},
    {.mangled = "s", .width = 2},
    {.mangled = "l", .width = 8},
};

enum { TYPES = sizeof types / sizeof *types };

static CUfunction copy_kernel(const char *mangled)
{
    char symbol[64];

    snprintf(symbol, sizeof symbol, "_Z4copyI%sEvPT_PK%s_j", mangled, mangled[1] ? "S1" : "S0");
    return find_kernel(symbol);
}

static void upload_random_bits(CUdeviceptr target, size_t size)
{
    static unsigned char bits[ELEMENTS * sizeof(double)];
    static uint64_t state = 1;

    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bits[i] = (unsigned char)(state >> 56);
    }
    CHECK(cuMemcpyHtoD(target, bits, size));
}

int main(void)
{
    CUfunction kernels[TYPES];
    unsigned count = ELEMENTS;

    start_cuda();
    for (unsigned i = 0; i < TYPES; i++) {
        kernels[i] = copy_kernel(types[i].mangled);
        CHECK(cuMemAlloc(&types[i].in, ELEMENTS * types[i].width));
        CHECK(cuMemAlloc(&types[i].hidden, ELEMENTS * types[i].width));
        CHECK(cuMemAlloc(&types[i].out, ELEMENTS * types[i].width));
    }
    begin_capture();
    for (unsigned i = 0; i < TYPES; i++) {
        size_t size = ELEMENTS * types[i].width;

        CHECK(cuLaunchKernel(kernels[i], blocks_for(count), 1, 1, BLOCK, 1, 1, 0, stream,
                             (void *[]){&types[i].hidden, &types[i].in, &count}, NULL));
        CHECK(cuMemcpyDtoDAsync(types[i].out, types[i].hidden, size, stream));
        CHECK(cuMemsetD8Async(types[i].hidden, 0, size, stream));
    }
    CUgraphExec exec = instantiate(end_capture());

    for (unsigned replay = 0; replay < REPLAYS; replay++) {
        for (unsigned i = 0; i < TYPES; i++)
            upload_random_bits(types[i].in, ELEMENTS * types[i].width);
        CHECK(cuCtxSynchronize());
        CHECK(cuGraphLaunch(exec, stream));
        for (unsigned i = 0; i < TYPES; i++)
            print_device(types[i].out, ELEMENTS * types[i].width);
    }
    return 0;
}
