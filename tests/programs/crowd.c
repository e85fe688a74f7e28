/* Sixteen threads load, allocate, launch, capture, update, replay and destroy at the same time, and
 * all launch one graph that they share. Prints each thread's array, and then the shared one.
 *
 *   rounds=N   how often */
#include <pthread.h>

#include "support.h"

enum { THREADS = 16 };

static unsigned rounds;
static CUgraphExec shared_exec;
static pthread_mutex_t shared_exec_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_ready;

static CUgraph capture(CUstream own, CUdeviceptr values, CUdeviceptr scratch, float factor)
{
    CUgraph graph;

    CHECK(cuStreamBeginCapture(own, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    scale(own, scratch, values, factor, COUNT);
    increment(own, values, COUNT, 0);
    CHECK(cuStreamEndCapture(own, &graph));
    return graph;
}

static void use_own_module(CUstream own, CUdeviceptr values, CUdeviceptr scratch)
{
    CUmodule loaded;
    CUfunction kernel;

    CHECK(cuModuleLoad(&loaded, kernels_path()));
    CHECK(cuModuleGetFunction(&kernel, loaded, SCALE));
    CHECK(cuLaunchKernel(kernel, blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, own,
                         (void *[]){&scratch, &values, &(float){2}, &(unsigned){COUNT}}, NULL));
    CHECK(cuStreamSynchronize(own));
    CHECK(cuModuleUnload(loaded));
}

static void play_round(CUdeviceptr values, float *host)
{
    CUstream own = new_stream();
    CUgraphExecUpdateResultInfo info;
    CUdeviceptr scratch;

    CHECK(cuMemAllocAsync(&scratch, BYTES, own));
    CHECK(cuMemcpyHtoDAsync(scratch, host, BYTES, own));
    increment(own, values, COUNT, scratch);

    CUgraphExec exec = instantiate(capture(own, values, scratch, 2));
    CUgraph changed = capture(own, values, scratch, 3);

    CHECK(cuGraphLaunch(exec, own));
    CHECK(cuGraphExecUpdate(exec, changed, &info));
    CHECK(cuGraphLaunch(exec, own));
    CHECK(cuGraphDestroy(changed));
    CHECK(cuGraphExecDestroy(exec));

    /* A graph object is not safe for threads. */
    pthread_mutex_lock(&shared_exec_lock);
    CHECK(cuGraphLaunch(shared_exec, own));
    pthread_mutex_unlock(&shared_exec_lock);

    use_own_module(own, values, scratch);
    CHECK(cuMemcpyDtoHAsync(host, scratch, BYTES, own));
    CHECK(cuMemFreeAsync(scratch, own));
    CHECK(cuStreamSynchronize(own));
    CHECK(cuStreamDestroy(own));
}

static void *work(void *slot)
{
    float *host;

    CHECK(cuCtxSetCurrent(context));
    pthread_barrier_wait(&all_ready);
    CHECK(cuMemAllocHost((void **)&host, BYTES));
    memset(host, 0, BYTES);
    for (unsigned round = 0; round < rounds; round++)
        play_round(*(CUdeviceptr *)slot, host);
    return host;
}

int main(int argc, char **argv)
{
    CUdeviceptr values[THREADS + 1];
    pthread_t threads[THREADS];

    (void)argc;
    rounds = option(argv, "rounds", 2);
    start_cuda();
    for (int i = 0; i <= THREADS; i++)
        values[i] = new_floats(COUNT, 1000.0F * (float)i);
    shared_exec = instantiate(capture(stream, values[THREADS], new_floats(COUNT, 0), 2));
    REQUIRE(pthread_barrier_init(&all_ready, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &values[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i <= THREADS; i++)
        print_device(values[i], BYTES);
    return 0;
}
