#include "fixture.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const char test_ptx[] = ".version 8.0\n"
                        ".target sm_75\n"
                        ".address_size 64\n"
                        ".visible .global .align 4 .u32 answer = 42;\n"
                        ".visible .entry append(.param .u64 word, .param .u32 digit)\n"
                        "{\n"
                        "    .reg .b32 %r<3>;\n"
                        "    .reg .b64 %rd<1>;\n"
                        "    ld.param.u64 %rd0, [word];\n"
                        "    ld.param.u32 %r0, [digit];\n"
                        "    ld.global.u32 %r1, [%rd0];\n"
                        "    mad.lo.s32 %r2, %r1, 10, %r0;\n"
                        "    st.global.u32 [%rd0], %r2;\n"
                        "    ret;\n"
                        "}\n"
                        ".visible .entry give_up()\n"
                        "{\n"
                        "    trap;\n"
                        "}\n";

CUcontext context;
CUmodule module;
CUfunction append_kernel;
CUfunction trap_kernel;

void start_gpu(void)
{
    setenv("STANDIN_DELAY_MS", "3600000", 0);
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, test_ptx));
    OK(cuModuleGetFunction(&append_kernel, module, "append"));
    OK(cuModuleGetFunction(&trap_kernel, module, "give_up"));
}

CUstream new_stream(unsigned flags)
{
    CUstream stream;

    OK(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void)
{
    CUevent event;

    OK(cuEventCreate(&event, 0));
    return event;
}

CUdeviceptr new_word(void)
{
    CUdeviceptr word;

    OK(cuMemAlloc(&word, sizeof(unsigned)));
    OK(cuMemsetD32(word, 0, 1));
    OK(cuStreamSynchronize(NULL));
    return word;
}

unsigned *new_pinned_word(void)
{
    void *word;

    OK(cuMemAllocHost(&word, sizeof(unsigned)));
    return memset(word, 0, sizeof(unsigned));
}

CUdeviceptr on_device(const void *pinned)
{
    return (uintptr_t)pinned;
}

unsigned read_word(CUdeviceptr word)
{
    unsigned value;

    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(&value, word, sizeof(value)));
    return value;
}

CUresult append(CUstream stream, CUdeviceptr word, unsigned digit)
{
    void *arguments[] = {&word, &digit};

    return cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

CUgraph new_graph(void)
{
    CUgraph graph;

    OK(cuGraphCreate(&graph, 0));
    return graph;
}

const CUDA_KERNEL_NODE_PARAMS *append_params(CUdeviceptr word, unsigned digit)
{
    static CUdeviceptr word_argument;
    static unsigned digit_argument;
    static void *arguments[] = {&word_argument, &digit_argument};
    static CUDA_KERNEL_NODE_PARAMS params;

    word_argument = word;
    digit_argument = digit;
    params = (CUDA_KERNEL_NODE_PARAMS){append_kernel, 1, 1, 1, 1, 1, 1, .kernelParams = arguments};
    return &params;
}

CUgraphNode add_append(CUgraph graph, CUgraphNode after, CUdeviceptr word, unsigned digit)
{
    CUgraphNode node;

    OK(cuGraphAddKernelNode(&node, graph, &after, after ? 1 : 0, append_params(word, digit)));
    return node;
}

size_t count_nodes(CUgraph graph)
{
    size_t count;

    OK(cuGraphGetNodes(graph, NULL, &count));
    return count;
}

CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;

    OK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

unsigned replay(CUgraphExec exec, CUdeviceptr word)
{
    OK(cuMemsetD32(word, 0, 1));
    OK(cuGraphLaunch(exec, NULL));
    return read_word(word);
}

static void *run_with_context(void *work)
{
    OK(cuCtxSetCurrent(context));
    (*(void (**)(void))work)();
    return NULL;
}

void in_other_thread(void (*work)(void))
{
    pthread_t thread;

    cr_assert_eq(pthread_create(&thread, NULL, run_with_context, &work), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

struct ending in_child(void (*work)(void))
{
    struct ending ending = {0};
    size_t length = 0;
    int errors[2];

    cr_assert_eq(pipe(errors), 0);

    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(errors[1], STDERR_FILENO);
        work();
        exit(0);
    }
    close(errors[1]);
    for (ssize_t got = 1; got > 0; length += got > 0 ? got : 0)
        got = read(errors[0], ending.errors + length, sizeof(ending.errors) - 1 - length);
    close(errors[0]);
    cr_assert_eq(waitpid(child, &ending.status, 0), child);
    return ending;
}

void assert_stops(void (*work)(void), const char *message)
{
    struct ending ending = in_child(work);

    cr_assert(WIFSIGNALED(ending.status) && WTERMSIG(ending.status) == SIGABRT, "status %#x",
              ending.status);
    cr_assert_not_null(strstr(ending.errors, message), "it printed: %s", ending.errors);
}
