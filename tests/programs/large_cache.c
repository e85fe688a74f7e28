/* Each step puts its number deep into a cache of 9 MiB, takes it out again and prints it.
 *
 *   replay    in a graph, which freezes the number that step 1 puts
 *   fixed     the graph is captured anew in each step
 *   inner=N   the kernels' pointer is N bytes into the cache */
#include "support.h"

enum { CACHE_BYTES = 9 << 20, STEPS = 3 };

static CUdeviceptr cache, out;

static void forward(float value)
{
    unsigned index = CACHE_BYTES / 2 / sizeof(float);

    CHECK(cuLaunchKernel(find_kernel("_Z3putPfjf"), 1, 1, 1, 1, 1, 1, 0, stream,
                         (void *[]){&cache, &index, &value}, NULL));
    CHECK(cuLaunchKernel(find_kernel("_Z4takePfPKfj"), 1, 1, 1, 1, 1, 1, 0, stream,
                         (void *[]){&out, &cache, &index}, NULL));
}

int main(int argc, char **argv)
{
    CUgraphExec exec = NULL;

    (void)argc;
    start_cuda();
    /* So the cache has another number in each run. */
    if (has_word(argv, "replay"))
        CHECK(cuMemAlloc(&out, sizeof(float)));
    CHECK(cuMemAlloc(&cache, CACHE_BYTES));
    CHECK(cuMemsetD8(cache, 0, CACHE_BYTES));
    cache += option(argv, "inner", 0);
    out = new_floats(1, 0);
    for (unsigned step = 1; step <= STEPS; step++) {
        if (has_word(argv, "replay") && (!exec || has_word(argv, "fixed"))) {
            begin_capture();
            forward((float)step);
            exec = instantiate(end_capture());
        }
        if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            forward((float)step);
        print_device(out, sizeof(float));
    }
    return 0;
}
