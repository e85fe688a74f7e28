/* Threads allocate, launch, capture, replay and free at the same time. Each increments an array
 * of its own, which starts at 1000 times its number, twice a round. */
#include <pthread.h>

#include "support.h"

enum { THREADS = 4, ROUNDS = 10 };

static void *work(void *slot)
{
    CUdeviceptr values = *(CUdeviceptr *)slot;
    CUdeviceptr scratch;
    CUgraph graph;

    CHECK(cuCtxSetCurrent(context));
    CUstream own = new_stream();
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(cuMemAllocAsync(&scratch, BYTES, own));
        increment(own, values, COUNT, scratch);
        CHECK(cuMemFreeAsync(scratch, own));

        CHECK(cuStreamBeginCapture(own, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        increment(own, values, COUNT, 0);
        CHECK(cuStreamEndCapture(own, &graph));
        CUgraphExec exec = instantiate(graph);
        CHECK(cuGraphLaunch(exec, own));
        CHECK(cuGraphExecDestroy(exec));
    }
    return NULL;
}

int main(void)
{
    CUdeviceptr values[THREADS];
    pthread_t threads[THREADS];

    start_cuda();
    for (int i = 0; i < THREADS; i++)
        values[i] = new_floats(COUNT, 1000.0F * (float)i);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &values[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        print_device(values[i], BYTES);
    return 0;
}
