/* Each of steps=N steps adds an input to the first of 64 KiB of weights, and prints the sum.
 *
 *   replay     in a graph
 *   derived    each step first computes the weights anew, and gets the same
 *   seldom=N   only every Nth step uses the weights
 *
 * Before step at=N the weights change, in one of these ways:
 *
 *   upload, kernel, graph   by that
 *   stray                   by a kernel that has no pointer near them
 *   rebind                  others take their place, which a graph does not notice */
#include "support.h"

enum { WEIGHTS = 16 << 10, ARENA = 4 * WEIGHTS };

static CUdeviceptr arena, weights, source, in, out;

static void forward(char **argv)
{
    if (has_word(argv, "derived"))
        scale(stream, weights, source, 2, WEIGHTS);
    add(stream, out, in, weights, COUNT);
}

static void change_weights(char **argv)
{
    float value = -5;

    if (has_word(argv, "upload"))
        CHECK(cuMemcpyHtoDAsync(weights, &value, sizeof value, stream));
    if (has_word(argv, "kernel"))
        increment(stream, weights, COUNT, 0);
    if (has_word(argv, "graph")) {
        begin_capture();
        increment(stream, weights, COUNT, 0);
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    }
    if (has_word(argv, "stray"))
        CHECK(cuLaunchKernel(find_kernel("_Z3putPfjf"), 1, 1, 1, 1, 1, 1, 0, stream,
                             (void *[]){&arena, &(unsigned){ARENA - WEIGHTS}, &value}, NULL));
    if (has_word(argv, "rebind"))
        weights = new_floats(WEIGHTS, value);
}

int main(int argc, char **argv)
{
    CUgraphExec exec = NULL;

    (void)argc;
    start_cuda();
    arena = new_floats(ARENA, 0);
    weights = arena + (ARENA - WEIGHTS) * sizeof(float);
    source = new_floats(WEIGHTS, 1);
    in = new_floats(COUNT, 0);
    out = new_floats(COUNT, 0);
    if (has_word(argv, "replay")) {
        begin_capture();
        forward(argv);
        exec = instantiate(end_capture());
    }
    for (unsigned step = 1; step <= option(argv, "steps", 1); step++) {
        CHECK(cuMemcpyHtoDAsync(in, &(float){(float)step}, sizeof(float), stream));
        if (step == option(argv, "at", 0))
            change_weights(argv);
        if (step % option(argv, "seldom", 1))
            scale(stream, out, in, 1, COUNT);
        else if (exec)
            CHECK(cuGraphLaunch(exec, stream));
        else
            forward(argv);
        print_device(out, sizeof(float));
    }
    return 0;
}
