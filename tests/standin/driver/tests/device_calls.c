/* Kernels that need the driver while they run, and what a library lists. */
#include "fixture.h"

static const char code[] =
    ".version 8.3\n"
    ".target sm_75\n"
    ".address_size 64\n"
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".visible .global .attribute(.managed) .align 4 .u32 shared_word = 7;\n"
    ".visible .global .align 4 .u32 own_word;\n"
    ".visible .entry loop_below_100(.param .u64 word, .param .u64 condition)\n"
    "{\n"
    "    .reg .b32 %r<2>;\n"
    "    .reg .b64 %rd<2>;\n"
    "    .reg .pred %p;\n"
    "    .param .b64 handle;\n"
    "    .param .b32 value;\n"
    "    ld.param.u64 %rd0, [word];\n"
    "    ld.param.u64 %rd1, [condition];\n"
    "    ld.global.u32 %r0, [%rd0];\n"
    "    setp.lt.u32 %p, %r0, 100;\n"
    "    selp.u32 %r1, 1, 0, %p;\n"
    "    st.param.b64 [handle], %rd1;\n"
    "    st.param.b32 [value], %r1;\n"
    "    call.uni cudaGraphSetConditional, (handle, value);\n"
    "    ret;\n"
    "}\n"
    ".visible .entry spin(.param .u64 word)\n"
    "{\n"
    "    .reg .b32 %r;\n"
    "    .reg .b64 %rd;\n"
    "    .reg .pred %p;\n"
    "    ld.param.u64 %rd, [word];\n"
    "again:\n"
    "    ld.volatile.global.u32 %r, [%rd];\n"
    "    setp.eq.u32 %p, %r, 0;\n"
    "    @%p bra again;\n"
    "    ret;\n"
    "}\n";

static CUlibrary library;
static CUdeviceptr word;

static void prepare(void)
{
    setenv("STANDIN_DELAY_MS", "0", 1);
    start_gpu();
    word = new_word();
    OK(cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
}

TestSuite(device_calls, .init = prepare, .timeout = 120);

static CUfunction kernel_named(const char *name)
{
    CUkernel kernel;

    OK(cuLibraryGetKernel(&kernel, library, name));
    return (CUfunction)kernel;
}

Test(device_calls, a_kernel_ends_a_loop_and_the_next_launch_starts_it_again)
{
    CUgraph graph = new_graph();
    CUgraphNodeParams loop = {
        .type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
        .conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context}};
    void *arguments[] = {&word, &loop.conditional.handle};
    const CUDA_KERNEL_NODE_PARAMS test = {kernel_named("loop_below_100"), 1, 1, 1, 1, 1, 1,
                                          .kernelParams = arguments};
    CUgraphNode node;

    OK(cuGraphConditionalHandleCreate(&loop.conditional.handle, graph, context, 1,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &loop));
    node = add_append(loop.conditional.phGraph_out[0], NULL, word, 1);
    OK(cuGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], &node, 1, &test));

    CUgraphExec exec = instantiate(graph);
    cr_assert_eq(replay(exec, word), 111);
    cr_assert_eq(replay(exec, word), 111);
    loop.conditional.handle = word;
    OK(cuLaunchKernel(test.func, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(device_calls, other_streams_run_beside_a_kernel_that_spins)
{
    CUstream spinner = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent started = new_event();
    unsigned seen;

    OK(cuEventRecord(started, spinner));
    OK(cuLaunchKernel(kernel_named("spin"), 2, 1, 1, 2, 1, 1, 0, spinner, (void *[]){&word}, NULL));
    OK(cuEventSynchronize(started));
    OK(cuIpcGetMemHandle(&(CUipcMemHandle){0}, word));
    OK(cuMemcpyDtoHAsync(&seen, word, sizeof(seen), other));
    OK(cuStreamSynchronize(other));
    cr_assert_eq(seen, 0);
    RETURNS(cuStreamQuery(spinner), CUDA_ERROR_NOT_READY);
    OK(append(other, word, 1));
    OK(cuStreamSynchronize(spinner));
}

Test(device_calls, a_library_lists_its_kernels_and_lends_its_managed_variables)
{
    CUkernel kernels[3] = {0};
    CUdeviceptr variable;
    unsigned count;

    OK(cuLibraryGetKernelCount(&count, library));
    cr_assert_eq(count, 2);
    OK(cuLibraryEnumerateKernels(kernels, 3, library));
    cr_assert(((CUfunction)kernels[0] == kernel_named("spin")) !=
              ((CUfunction)kernels[1] == kernel_named("spin")));
    cr_assert_null(kernels[2]);
    RETURNS(cuModuleGetFunctionCount(&count, (CUmodule)library), CUDA_ERROR_INVALID_HANDLE);
    RETURNS(cuLibraryGetManaged(&variable, NULL, library, "own_word"), CUDA_ERROR_NOT_FOUND);
    OK(cuLibraryGetManaged(&variable, NULL, library, "shared_word"));
    cr_assert_eq(*(unsigned *)(uintptr_t)variable, 7);
    RETURNS(cuMemFree(variable), CUDA_ERROR_INVALID_VALUE);
}
