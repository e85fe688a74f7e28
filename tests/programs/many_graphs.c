/* Captures `graphs` chains of `nodes` kernels, and launches the first `launched`. Prints the peak
 * of its memory in MiB, and this thread's CPU seconds from the first capture to the last launch. */
#include <time.h>

#include "peak_memory.h"
#include "support.h"

static double thread_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    unsigned graphs = option(argv, "graphs", 1);
    CUgraphExec *execs = calloc(graphs, sizeof(CUgraphExec));

    (void)argc;
    REQUIRE(execs);
    start_cuda();
    CUdeviceptr buffers[] = {new_floats(COUNT, 0), new_floats(COUNT, 1), new_floats(COUNT, 2)};
    double start = thread_seconds();

    for (unsigned g = 0; g < graphs; g++) {
        begin_capture();
        for (unsigned n = option(argv, "nodes", 1); n > 0; n--)
            add(stream, buffers[n % 2], buffers[(n + 1) % 2], buffers[2], COUNT);
        execs[g] = instantiate(end_capture());
    }
    for (unsigned g = 0; g < option(argv, "launched", 1) && g < graphs; g++)
        CHECK(cuGraphLaunch(execs[g], stream));
    double seconds = thread_seconds() - start;

    CHECK(cuCtxSynchronize());
    printf("%f %f\n", peak_resident_mib(), seconds);
    free(execs);
    return 0;
}
