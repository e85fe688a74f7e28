/* Launches one exec of values = 2 values + 1 on two streams in turn, with nothing but the driver's
 * own promise to order the launches. With `threads`, each stream has a thread of its own. */
#include <pthread.h>

#include "support.h"

enum { ROUNDS = 8 };

static CUgraphExec exec;

static void *launch_rounds(void *own_stream)
{
    CHECK(cuCtxSetCurrent(context));
    for (int round = 0; round < ROUNDS; round++)
        CHECK(cuGraphLaunch(exec, own_stream));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    (void)argc;
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);
    CUstream other = new_stream();

    begin_capture();
    scale(stream, values, values, 2, COUNT);
    increment(stream, values, COUNT, 0);
    exec = instantiate(end_capture());
    if (has_word(argv, "threads")) {
        REQUIRE(pthread_create(&thread, NULL, launch_rounds, other) == 0);
        launch_rounds(stream);
        REQUIRE(pthread_join(thread, NULL) == 0);
    } else {
        for (int i = 0; i < 2 * ROUNDS; i++)
            CHECK(cuGraphLaunch(exec, i % 2 ? other : stream));
    }
    print_device(values, BYTES);
    return 0;
}
