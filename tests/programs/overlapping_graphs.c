/* Launches two graphs on two streams, twice. Both read one buffer and write a result of their own.
 * The second runs wholly while the first is stopped halfway, at a host node.
 *
 *   shared     they also share their scratch
 *   ordered    an event makes the second wait for the first instead
 *   one-block  all buffers are in one allocation */
#include <semaphore.h>

#include "support.h"

static sem_t halfway, go_on;

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void stop_halfway(void *unused)
{
    (void)unused;
    sem_post(&halfway);
    wait_for(&go_on);
}

static CUgraphExec capture(CUdeviceptr out, CUdeviceptr scratch, CUdeviceptr in, bool stops)
{
    begin_capture();
    scale(stream, scratch, in, stops ? 2 : 3, COUNT);
    if (stops)
        CHECK(cuLaunchHostFunc(stream, stop_halfway, NULL));
    add(stream, out, scratch, in, COUNT);
    return instantiate(end_capture());
}

int main(int argc, char **argv)
{
    CUdeviceptr buffers[5];
    CUevent first_ended;

    (void)argc;
    start_cuda();
    REQUIRE(sem_init(&halfway, 0, 0) == 0 && sem_init(&go_on, 0, 0) == 0);
    CHECK(cuEventCreate(&first_ended, CU_EVENT_DISABLE_TIMING));
    CUstream other = new_stream();
    CUdeviceptr block = has_word(argv, "one-block") ? new_floats(5 * COUNT, 1) : 0;

    for (size_t i = 0; i < 5; i++)
        buffers[i] = block ? block + i * BYTES : new_floats(COUNT, 1);
    CUgraphExec first = capture(buffers[1], buffers[2], buffers[0], true);
    CUgraphExec second =
        capture(buffers[3], buffers[has_word(argv, "shared") ? 2 : 4], buffers[0], false);

    for (int round = 0; round < 2; round++) {
        CHECK(cuGraphLaunch(first, stream));
        CHECK(cuEventRecord(first_ended, stream));
        wait_for(&halfway);
        if (has_word(argv, "ordered"))
            CHECK(cuStreamWaitEvent(other, first_ended, 0));
        CHECK(cuGraphLaunch(second, other));
        if (!has_word(argv, "ordered"))
            CHECK(cuStreamSynchronize(other));
        sem_post(&go_on);
        print_device(buffers[1], BYTES);
    }
    return 0;
}
