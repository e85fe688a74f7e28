/* Graphs with a hazard that leaves their values right, and harmless ones that look alike.
 * The first argument is the scene. With "safe" the program does the same in a correct way. */
#include <math.h>

#include "support.h"

enum { REPLAYS = 3, HALF = COUNT / 2, HALF_BYTES = BYTES / 2 };

static char **words;
static bool safe;
static CUdeviceptr in, middle, out;
static CUstream side;

static CUevent new_event(void)
{
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    return event;
}

static void follow(CUstream waiter, CUstream leader)
{
    CUevent event = new_event();

    CHECK(cuEventRecord(event, leader));
    CHECK(cuStreamWaitEvent(waiter, event, 0));
    CHECK(cuEventDestroy(event));
}

static void replay(CUgraphExec exec, int times)
{
    for (int i = 0; i < times; i++) {
        CHECK(cuGraphLaunch(exec, stream));
        print_device(out, BYTES);
    }
}

static CUgraphExec capture_scale(CUdeviceptr source, float factor)
{
    begin_capture();
    scale(stream, out, source, factor, COUNT);
    return instantiate(end_capture());
}

/* The driver is likely to give the same address again, and the scene needs that. */
static void reallocate(CUdeviceptr buffer)
{
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(buffer));
    REQUIRE(new_floats(COUNT, 1) == buffer);
}

static void escape(void)
{
    CUdeviceptr unrelated = new_floats(COUNT, 0);

    if (has_word(words, "eager")) {
        for (int i = 0; i < REPLAYS; i++) {
            scale(stream, middle, in, 2, COUNT);
            add(stream, out, middle, in, COUNT);
            print_device(out, BYTES);
        }
        return;
    }
    begin_capture();
    scale(side, safe ? unrelated : middle, in, 2, COUNT);
    add(stream, out, middle, in, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    CHECK(cuCtxSynchronize());
    replay(exec, REPLAYS);
}

static void constant_set_in_capture(void)
{
    begin_capture();
    CHECK(cuMemsetD32Async(middle, 0, COUNT, side));
    add(stream, out, middle, in, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    CHECK(cuCtxSynchronize());
    replay(exec, REPLAYS);
}

static void prefetch_in_capture(void)
{
    begin_capture();
    scale(side, middle, in, 2, COUNT);
    add(stream, out, middle, in, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    for (int i = 0; i < REPLAYS; i++) {
        CHECK(cuCtxSynchronize());
        replay(exec, 1);
        scale(side, middle, in, 2, COUNT);
    }
    CHECK(cuCtxSynchronize());
}

static void freed(void)
{
    CUgraphExec exec = capture_scale(in, 2);

    replay(exec, safe ? REPLAYS : 1);
    reallocate(in);
    replay(exec, safe ? 0 : REPLAYS - 1);
}

static void freed_before_instantiation(void)
{
    begin_capture();
    scale(stream, out, in, 2, COUNT);
    CUgraph graph = end_capture();
    CUDA_KERNEL_NODE_PARAMS launch;
    CUgraphNode node;

    reallocate(in);
    CHECK(cuGraphGetNodes(graph, &node, &(size_t){1}));
    CHECK(cuGraphKernelNodeGetParams(node, &launch));
    launch.kernelParams = (void *[]){&out, &in, &(float){2}, &(unsigned){COUNT}};
    if (safe)
        CHECK(cuGraphKernelNodeSetParams(node, &launch));
    replay(instantiate(graph), REPLAYS);
}

static void unmapped(void)
{
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc grant = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle backing;
    CUdeviceptr range;
    size_t size;

    CHECK(cuMemGetAllocationGranularity(&size, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&range, size, 0, 0, 0));
    CHECK(cuMemCreate(&backing, size, &kind, 0));
    CHECK(cuMemMap(range, size, 0, backing, 0));
    CHECK(cuMemSetAccess(range, size, &grant, 1));
    CHECK(cuMemsetD32Async(range, 0, COUNT, stream));
    CUgraphExec exec = capture_scale(range, 2);

    replay(exec, 1);
    CHECK(cuMemUnmap(range, size));
    if (safe) {
        CHECK(cuMemMap(range, size, 0, backing, 0));
        CHECK(cuMemSetAccess(range, size, &grant, 1));
    }
    replay(exec, 1);
}

/* Its kernels are given a buffer that they never touch: one that is freed, one that escaped work
 * writes, and one that another branch writes. */
static void ghosts(void)
{
    CUdeviceptr dropped = new_floats(COUNT, 1);
    CUdeviceptr outside = new_floats(COUNT, 1);

    begin_capture();
    scale(new_stream(), outside, in, 2, COUNT);
    follow(side, stream);
    scale(side, middle, in, 2, COUNT);
    increment(stream, out, COUNT, dropped);
    increment(stream, out, COUNT, outside);
    increment(stream, out, COUNT, middle);
    follow(stream, side);
    CUgraphExec exec = instantiate(end_capture());

    reallocate(dropped);
    replay(exec, REPLAYS);
}

static CUgraphExec capture_upload(const void *source)
{
    begin_capture();
    CHECK(cuMemcpyHtoDAsync(out, source, BYTES, stream));
    return instantiate(end_capture());
}

static void pinned_source(void)
{
    void *source;
    void *heir;

    CHECK(cuMemAllocHost(&source, BYTES));
    CUgraphExec exec = capture_upload(memset(source, 0, BYTES));

    replay(exec, safe ? REPLAYS : 1);
    CHECK(cuMemFreeHost(source));
    CHECK(cuMemAllocHost(&heir, BYTES));
    REQUIRE(memset(heir, 0, BYTES) == source);
    replay(exec, safe ? 0 : REPLAYS - 1);
}

__attribute__((noinline)) static CUgraphExec upload_local(int replays)
{
    float local[COUNT] = {1};
    CUgraphExec exec = capture_upload(local);

    replay(exec, replays);
    return exec;
}

static void stack_source(void)
{
    replay(upload_local(safe ? REPLAYS : 0), safe ? 0 : REPLAYS);
}

/* Its neighbours stay, so that it joins no other free memory. */
static void heap_source(void)
{
    size_t size = option(words, "size", BYTES);
    void *volatile blocks[64];

    for (int i = 0; i < 64; i++)
        blocks[i] = calloc(1, size);
    CUgraphExec exec = capture_upload(blocks[60]);

    replay(exec, 1);
    free(blocks[safe ? 50 : 60]);
    replay(exec, 1);
    for (int i = 0; i < 64; i++)
        if (i != (safe ? 50 : 60))
            free(blocks[i]);
}

static void unloaded(void)
{
    void *params[] = {&out, &in, &(float){2}, &(unsigned){COUNT}};
    bool is_library = has_word(words, "library");
    CUlibrary library = NULL;
    CUmodule own = NULL;
    CUfunction kernel;

    if (is_library) {
        CHECK(cuLibraryLoadFromFile(&library, kernels_path(), NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel((CUkernel *)&kernel, library, SCALE));
    } else {
        CHECK(cuModuleLoad(&own, kernels_path()));
        CHECK(cuModuleGetFunction(&kernel, own, SCALE));
    }
    begin_capture();
    CHECK(cuLaunchKernel(safe ? find_kernel(SCALE) : kernel, blocks_for(COUNT), 1, 1, BLOCK, 1, 1,
                         0, stream, params, NULL));
    CUgraphExec exec = instantiate(end_capture());

    replay(exec, 1);
    CHECK(is_library ? cuLibraryUnload(library) : cuModuleUnload(own));
    replay(exec, 1);
}

static void destroyed_event(void)
{
    CUevent event = new_event();
    CUgraphExec exec;
    CUgraphNode node;

    begin_capture();
    scale(stream, out, in, 2, COUNT);
    CUgraph graph = end_capture();

    CHECK(cuGraphAddEventRecordNode(&node, graph, NULL, 0, event));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    replay(exec, 1);
    if (safe)
        CHECK(cuGraphExecEventRecordNodeSetEvent(exec, node, new_event()));
    CHECK(cuEventDestroy(event));
    replay(exec, 1);
}

static void race_with_reader(void)
{
    scale(stream, middle, in, 2, COUNT);
    begin_capture();
    follow(side, stream);
    scale(side, middle, in, 2, COUNT);
    if (safe)
        follow(stream, side);
    add(stream, out, middle, in, COUNT);
    follow(stream, side);
    replay(instantiate(end_capture()), REPLAYS);
}

static void race_with_memset(void)
{
    begin_capture();
    follow(side, stream);
    CHECK(cuMemsetD32Async(out + (safe ? HALF_BYTES : 0), 0, HALF, side));
    scale(stream, out, in, 2, HALF);
    follow(stream, side);
    replay(instantiate(end_capture()), REPLAYS);
}

/* Both branches are given the whole buffer. */
static void parts_by_index(void)
{
    CUfunction put = find_kernel("_Z3putPfjf");
    CUfunction take = find_kernel("_Z4takePfPKfj");

    begin_capture();
    follow(side, stream);
    for (unsigned index = 0; index < 2; index++)
        CHECK(cuLaunchKernel(put, 1, 1, 1, 1, 1, 1, 0, index ? side : stream,
                             (void *[]){&middle, &index, &(float){-1}}, NULL));
    CHECK(cuLaunchKernel(take, 1, 1, 1, 1, 1, 1, 0, stream,
                         (void *[]){&out, &middle, &(unsigned){5}}, NULL));
    follow(stream, side);
    replay(instantiate(end_capture()), REPLAYS);
}

/* Elements `from` to `to` of the second step's input are `value`, and the graph doubles them. */
static void overflow(void)
{
    float values[COUNT];
    float value = has_word(words, "nan") ? NAN : has_word(words, "mask") ? -3e38F : 3e38F;

    begin_capture();
    scale(stream, middle, in, 2, COUNT);
    add(stream, out, middle, in, COUNT);
    CUgraphExec exec = instantiate(end_capture());

    replay(exec, 1);
    for (unsigned i = 0; i < COUNT; i++)
        values[i] = i >= option(words, "from", 7) && i < option(words, "to", 8) ? value : 1;
    CHECK(cuMemcpyHtoDAsync(in, values, BYTES, stream));
    replay(exec, REPLAYS - 1);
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
        SCENE(escape),
        SCENE(constant_set_in_capture),
        SCENE(prefetch_in_capture),
        SCENE(freed),
        SCENE(freed_before_instantiation),
        SCENE(unmapped),
        SCENE(ghosts),
        SCENE(pinned_source),
        SCENE(stack_source),
        SCENE(heap_source),
        SCENE(unloaded),
        SCENE(destroyed_event),
        SCENE(race_with_reader),
        SCENE(race_with_memset),
        SCENE(parts_by_index),
        SCENE(overflow),
    };

    words = argv;
    safe = has_word(argv, "safe");
    start_cuda();
    side = new_stream();
    in = new_floats(COUNT, 1);
    middle = new_floats(COUNT, 1000);
    out = new_floats(COUNT, 2000);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return 2;
}
