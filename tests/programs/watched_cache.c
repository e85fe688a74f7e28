/* Writes a cache of `mib` MiB, the first allocation, in three ways: at its start, far inside, and
 * through a table. A fourth kernel leaves it alone. With `replay`, all four run in a graph. */
#include "support.h"

int main(int argc, char **argv)
{
    size_t size = (size_t)option(argv, "mib", 1) << 20;
    CUdeviceptr cache;
    CUdeviceptr table;

    (void)argc;
    start_cuda();
    CUfunction scatter = find_kernel("_Z7scatterPKPfjf");

    CHECK(cuMemAlloc(&cache, size));
    CHECK(cuMemAlloc(&table, sizeof cache));
    CHECK(cuMemcpyHtoD(table, &cache, sizeof cache));
    CUdeviceptr in = new_floats(COUNT, 1);
    void *params[] = {&table, &(unsigned){(unsigned)(size / 8)}, &(float){7}};

    if (has_word(argv, "replay"))
        begin_capture();
    scale(stream, cache, in, 2, COUNT);
    scale(stream, cache + size - BYTES, in, 3, COUNT);
    CHECK(cuLaunchKernel(scatter, 1, 1, 1, 1, 1, 1, 0, stream, params, NULL));
    increment(stream, in, COUNT, 0);
    if (has_word(argv, "replay"))
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    print_device(cache + size / 2, sizeof(float));
    return 0;
}
