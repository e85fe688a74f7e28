/* A server loop. Step s uploads x = s, s + 1, ..., computes y = 3x and z = x + y, and prints z.
 *
 *   steps=N count=N   how many steps, and how many floats
 *   replay            the kernels run in a graph
 *   async             the download is asynchronous, and with `replay` a node of the graph
 *   file_limit=N      files may not grow past N bytes, as on a full disk
 *   idle, stuck       then wait for the end of stdin, with nothing or with a step in flight */
#include <sys/resource.h>

#include "support.h"

static CUdeviceptr x, y, z;
static float *result;
static unsigned count;
static bool asynchronous;

static void compute(void)
{
    scale(stream, y, x, 3, count);
    add(stream, z, x, y, count);
    if (asynchronous)
        CHECK(cuMemcpyDtoHAsync(result, z, count * sizeof(float), stream));
}

static void run_step(unsigned step, float *input, CUgraphExec exec)
{
    for (unsigned i = 0; i < count; i++)
        input[i] = (float)(step + i);
    CHECK(cuMemcpyHtoDAsync(x, input, count * sizeof(float), stream));
    if (exec)
        CHECK(cuGraphLaunch(exec, stream));
    else
        compute();
    CHECK(cuStreamSynchronize(stream));
    if (!asynchronous)
        CHECK(cuMemcpyDtoH(result, z, count * sizeof(float)));
    print_hex(result, count * sizeof(float));
}

static void wait_for_end_of_input(bool stuck)
{
    if (stuck) {
        close_gate(stream);
        compute();
    }
    puts("waiting");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    if (stuck)
        open_gate();
}

int main(int argc, char **argv)
{
    CUgraphExec exec = NULL;
    unsigned file_limit = option(argv, "file_limit", 0);
    float *input;

    (void)argc;
    count = option(argv, "count", COUNT);
    asynchronous = has_word(argv, "async");
    start_cuda();
    x = new_floats(count, -1000);
    y = new_floats(count, -1000);
    z = new_floats(count, -1000);
    CHECK(cuMemAllocHost((void **)&input, count * sizeof(float)));
    CHECK(cuMemAllocHost((void **)&result, count * sizeof(float)));
    if (has_word(argv, "replay")) {
        begin_capture();
        compute();
        exec = instantiate(end_capture());
    }
    if (file_limit)
        REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit}) == 0);
    for (unsigned step = 1; step <= option(argv, "steps", 3); step++)
        run_step(step, input, exec);
    if (has_word(argv, "idle") || has_word(argv, "stuck"))
        wait_for_end_of_input(has_word(argv, "stuck"));
    return 0;
}
