/* Which calls does a capture on another stream forbid, and does the relaxed mode permit each? */
#include "graphs.h"

enum { PAGE = 4096 };

static CUdeviceptr values;
static CUevent event;
static CUstream other;
static CUgraph graph;
static CUgraphExec exec;

static CUresult load_module(void)
{
    return cuModuleLoad(&(CUmodule){0}, kernels_path());
}
static CUresult allocate(void)
{
    return cuMemAlloc(&(CUdeviceptr){0}, BYTES);
}
static CUresult register_host(void)
{
    static _Alignas(PAGE) char pages[2][PAGE];
    static unsigned used;

    return cuMemHostRegister(pages[used++], PAGE, CU_MEMHOSTREGISTER_DEVICEMAP);
}
static CUresult clone_graph(void)
{
    return cuGraphClone(&(CUgraph){0}, graph);
}
static CUresult instantiate_graph(void)
{
    return cuGraphInstantiateWithFlags(&(CUgraphExec){0}, graph, 0);
}
static CUresult update_exec(void)
{
    return cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0});
}
static CUresult destroy_exec(void)
{
    return cuGraphExecDestroy(exec);
}
static CUresult query_pointer(void)
{
    return cuPointerGetAttribute(&(unsigned){0}, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, values);
}
static CUresult query_event(void)
{
    return cuEventQuery(event);
}
static CUresult query_stream(void)
{
    return cuStreamQuery(other);
}

static void ask(const char *name, CUresult (*call)(void), CUstreamCaptureMode mode)
{
    const char *label = mode == CU_STREAM_CAPTURE_MODE_RELAXED ? "relaxed" : "global";
    CUgraph captured;

    exec = exec_of(graph);
    begin_capture();
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    CUresult result = call();

    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    printf("%s, %s: %d, then %d\n", label, name, result, cuStreamEndCapture(stream, &captured));
}

int main(void)
{
#define CALL(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        CUresult (*call)(void);
    } calls[] = {
        CALL(load_module),       CALL(allocate),     CALL(register_host), CALL(clone_graph),
        CALL(instantiate_graph), CALL(update_exec),  CALL(destroy_exec),  CALL(query_pointer),
        CALL(query_event),       CALL(query_stream),
    };

    start_cuda();
    values = new_floats(1, 0);
    other = new_stream();
    graph = new_graph();
    add_store(graph, NULL, 0, values, 0, 1);
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, other));
    CHECK(cuStreamSynchronize(other));
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        ask(calls[i].name, calls[i].call, CU_STREAM_CAPTURE_MODE_GLOBAL);
        ask(calls[i].name, calls[i].call, CU_STREAM_CAPTURE_MODE_RELAXED);
    }
    return 0;
}
