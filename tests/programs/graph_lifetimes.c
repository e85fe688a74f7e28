/* With `download`, a graph that allocates copies from that memory to the host, twice. With
 * `kept`, the program copies from it after the graph, to pageable memory. Otherwise a
 * graph holds a user object, which an update, and then the exec's end, must each release. */
#include <semaphore.h>
#include <time.h>

#include "support.h"

static CUdeviceptr in;

static void download_from_graph_memory(void)
{
    CUdeviceptr scratch;
    float *result;

    CHECK(cuMemAllocHost((void **)&result, BYTES));
    begin_capture();
    increment(stream, in, COUNT, 0);
    CHECK(cuMemAllocAsync(&scratch, BYTES, stream));
    scale(stream, scratch, in, 2, COUNT);
    CHECK(cuMemcpyDtoHAsync(result, scratch, BYTES, stream));
    CHECK(cuMemFreeAsync(scratch, stream));
    CUgraphExec exec = instantiate(end_capture());

    for (int replay = 0; replay < 2; replay++) {
        CHECK(cuGraphLaunch(exec, stream));
        CHECK(cuStreamSynchronize(stream));
        print_hex(result, BYTES);
    }
}

static void download_what_a_graph_left(void)
{
    CUdeviceptr left;
    float result[COUNT];

    begin_capture();
    CHECK(cuMemAllocAsync(&left, BYTES, stream));
    scale(stream, left, in, 2, COUNT);
    CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    CHECK(cuMemcpyDtoHAsync(result, left, BYTES, stream));
    CHECK(cuMemFreeAsync(left, stream));
    CHECK(cuStreamSynchronize(stream));
    print_hex(result, BYTES);
}

static sem_t released;

static void release(void *unused)
{
    (void)unused;
    sem_post(&released);
}

static void await_release(void)
{
    struct timespec deadline;

    CHECK(cuCtxSynchronize());
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 60;
    REQUIRE(sem_timedwait(&released, &deadline) == 0);
    puts("released");
}

static CUgraph capture_with_object(void)
{
    CUuserObject object;

    begin_capture();
    increment(stream, in, COUNT, 0);
    CUgraph graph = end_capture();

    CHECK(cuUserObjectCreate(&object, NULL, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CHECK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    return graph;
}

static void release_user_objects(void)
{
    CUgraphExecUpdateResultInfo info;
    CUgraphExec exec = instantiate(capture_with_object());
    CUgraph next = capture_with_object();

    REQUIRE(sem_init(&released, 0, 0) == 0);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphExecUpdate(exec, next, &info));
    CHECK(cuGraphDestroy(next));
    await_release();
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cuGraphExecDestroy(exec));
    await_release();
}

int main(int argc, char **argv)
{
    (void)argc;
    start_cuda();
    in = new_floats(COUNT, 0);
    if (has_word(argv, "download"))
        download_from_graph_memory();
    else if (has_word(argv, "kept"))
        download_what_a_graph_left();
    else
        release_user_objects();
    return 0;
}
