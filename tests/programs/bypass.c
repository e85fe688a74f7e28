/* Makes some calls through the driver's own addresses, which no hook stands in front of. The
 * argument names a scene, and each ends by printing its result. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define PAST_HOOKS(name) ((__typeof__(name) *)from_driver(#name))

static CUdeviceptr in;
static CUdeviceptr middle;
static CUdeviceptr out;
static float factor;

static void *from_driver(const char *name)
{
    __typeof__(dlsym) *from_libc = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
    void *entry = from_libc(dlopen("libcuda.so.1", RTLD_NOW), name);

    REQUIRE(entry);
    return entry;
}

/* The list ends where its mapping does, and is gone when the call returns. */
static void scale_unseen(CUstream on, CUdeviceptr to, CUdeviceptr from)
{
    enum { PAGE = 4096 };
    unsigned count = COUNT;
    void *params[] = {&to, &from, &factor, &count};
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(pages != MAP_FAILED && mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    CHECK(PAST_HOOKS(cuLaunchKernel)(
        find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, on,
        memcpy(pages + PAGE - sizeof params, params, sizeof params), NULL));
    munmap(pages, 2 * PAGE);
}

static void plain(void)
{
    scale_unseen(stream, out, in);
}

static void packed(void)
{
    struct {
        CUdeviceptr out, in;
        float factor;
        unsigned count;
    } args = {out, in, factor, COUNT};
    size_t size = sizeof args;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, NULL, NULL, 0};

    CHECK(PAST_HOOKS(cuLaunchKernelEx)(&config, find_kernel(SCALE), NULL, extra));
}

static void cooperative(void)
{
    CHECK(PAST_HOOKS(cuLaunchCooperativeKernel)(
        find_kernel(SCALE), blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, stream,
        (void *[]){&out, &in, &factor, &(unsigned){COUNT}}));
}

static void overwritten(void)
{
    scale_unseen(stream, out, middle);
    scale_unseen(stream, out, in);
}

static void many(void)
{
    for (unsigned i = 0; i < 1100; i++)
        plain();
}

/* One thread's hooked calls launch the probes while the other's streams come and go. */
static void *launch_on_brief_streams(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    for (unsigned i = 0; i < 60; i++) {
        CUstream brief = new_stream();

        scale_unseen(brief, out, in);
        CHECK(cuStreamSynchronize(brief));
        CHECK(cuStreamDestroy(brief));
    }
    return unused;
}

static void racing(void)
{
    pthread_t thread;

    REQUIRE(!pthread_create(&thread, NULL, launch_on_brief_streams, NULL));
    for (unsigned i = 0; i < 120; i++) {
        CHECK(cuMemsetD32Async(middle, i, COUNT, stream));
        CHECK(cuStreamSynchronize(stream));
    }
    REQUIRE(!pthread_join(thread, NULL));
}

static void dead_stream(void)
{
    CUstream brief = new_stream();

    scale_unseen(brief, out, in);
    CHECK(cuStreamDestroy(brief));
}

static void *launch_and_end(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    scale_unseen(CU_STREAM_PER_THREAD, out, in);
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return unused;
}

static void dead_thread(void)
{
    pthread_t thread;

    REQUIRE(!pthread_create(&thread, NULL, launch_and_end, NULL) && !pthread_join(thread, NULL));
}

static void capturing_stream(void)
{
    size_t nodes;

    plain();
    CHECK(PAST_HOOKS(cuStreamBeginCapture_v2)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    increment(stream, out, COUNT, 0);
    CHECK(cuGraphGetNodes(end_capture(), NULL, &nodes));
    REQUIRE(nodes == 1);
}

static void freed(void)
{
    plain();
    CHECK(cuCtxSynchronize());
    CHECK(PAST_HOOKS(cuMemFree_v2)(in));
}

/* The hooked call queues the late probes, and a release in another stream does not wait for them.
 */
static void freed_beside_probes(void)
{
    CUstream other = new_stream();
    CUdeviceptr pooled;

    CHECK(cuMemAllocAsync(&pooled, BYTES, other));
    CHECK(cuMemcpyDtoDAsync(pooled, in, BYTES, other));
    CHECK(cuStreamSynchronize(other));
    scale_unseen(stream, out, pooled);
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemsetD32Async(middle, 0, COUNT, other));
    CHECK(PAST_HOOKS(cuMemFreeAsync)(pooled, other));
    CHECK(cuStreamSynchronize(other));
}

static void freed_after_fault(void)
{
    scale(stream, 64, in, factor, COUNT);
    REQUIRE(cuStreamSynchronize(stream) == CUDA_ERROR_ILLEGAL_ADDRESS);
    REQUIRE(PAST_HOOKS(cuMemFree_v2)(in) == CUDA_ERROR_ILLEGAL_ADDRESS);
    exit(0);
}

static void host_writes(void)
{
    float *managed;

    CHECK(cuMemAllocManaged((CUdeviceptr *)&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    scale_unseen(stream, (CUdeviceptr)managed, in);
    CHECK(cuStreamSynchronize(stream));
    managed[0] = 7;
    scale(stream, out, in, factor, COUNT);
}

static void handed_over(void)
{
    CUstream other = new_stream();
    CUevent event;

    CHECK(cuEventCreate(&event, 0));
    scale_unseen(stream, out, middle);
    CHECK(cuEventRecord(event, stream));
    CHECK(cuStreamWaitEvent(other, event, 0));
    scale(other, out, in, factor, COUNT);
    CHECK(cuStreamSynchronize(other));
}

static void cleared(void)
{
    scale_unseen(stream, middle, in);
    CHECK(PAST_HOOKS(cuMemsetD32Async)(middle, 0, COUNT, stream));
    scale(stream, out, in, factor, COUNT);
}

static void last_call(void)
{
    scale(stream, out, in, factor, COUNT);
    print_device(out, BYTES);
    scale_unseen(stream, middle, in);
    CHECK(cuCtxSynchronize());
    exit(0);
}

static void forked(void)
{
    __typeof__(cuMemFree_v2) *free_unseen = PAST_HOOKS(cuMemFree_v2);
    int status;

    close_gate(stream);
    scale(stream, out, in, factor, COUNT);
    if (fork() == 0)
        _exit(free_unseen(out) == CUDA_SUCCESS);
    REQUIRE(wait(&status) > 0 && status == 0);
    open_gate();
}

static CUgraphExec capture_unseen(void)
{
    begin_capture();
    plain();
    return instantiate(end_capture());
}

static void captured(void)
{
    CHECK(cuGraphLaunch(capture_unseen(), stream));
}

static void graph_launch(void)
{
    CHECK(PAST_HOOKS(cuGraphLaunch)(capture_unseen(), stream));
}

static void graph_edit(void)
{
    CUgraphExecUpdateResultInfo info;

    begin_capture();
    scale(stream, out, middle, factor, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    CHECK(cuGraphLaunch(exec, stream));
    begin_capture();
    scale(stream, out, in, factor, COUNT);
    CHECK(PAST_HOOKS(cuGraphExecUpdate_v2)(exec, end_capture(), &info));
    CHECK(cuGraphLaunch(exec, stream));
}

static void download(void)
{
    float values[COUNT];

    captured();
    CHECK(cuCtxSynchronize());
    CHECK(PAST_HOOKS(cuMemcpyDtoH_v2)(values, out, BYTES));
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(plain),
        SCENE(packed),
        SCENE(cooperative),
        SCENE(overwritten),
        SCENE(dead_stream),
        SCENE(dead_thread),
        SCENE(capturing_stream),
        SCENE(freed),
        SCENE(freed_beside_probes),
        SCENE(freed_after_fault),
        SCENE(host_writes),
        SCENE(handed_over),
        SCENE(cleared),
        SCENE(last_call),
        SCENE(forked),
        SCENE(captured),
        SCENE(graph_launch),
        SCENE(graph_edit),
        SCENE(download),
        SCENE(many),
        SCENE(racing),
    };
    size_t scene = 0;

    while (!has_word(argv, scenes[scene].name))
        REQUIRE(++scene < sizeof scenes / sizeof *scenes);
    (void)argc;
    start_cuda();
    in = new_floats(COUNT, 1);
    middle = new_floats(COUNT, 500);
    out = new_floats(COUNT, -1000);
    factor = (float)option(argv, "factor", 2);
    scenes[scene].play();
    print_device(out, BYTES);
    return 0;
}
