/* Contexts, modules, libraries, launches and faults. */
#include "fixture.h"

TestSuite(kernels, .init = start_gpu);

static CUkernel library_kernel(void)
{
    CUlibrary library;
    CUkernel kernel;

    OK(cuLibraryLoadData(&library, test_ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "append"));
    return kernel;
}

Test(kernels, each_family_of_queries_refuses_the_others_handles)
{
    CUkernel kernel = library_kernel();
    CUfunction function;
    const char *name;
    size_t offset;
    size_t size;

    RETURNS(cuFuncGetName(&name, (CUfunction)kernel), CUDA_ERROR_INVALID_HANDLE);
    RETURNS(cuKernelGetName(&name, (CUkernel)append_kernel), CUDA_ERROR_INVALID_HANDLE);
    RETURNS(cuFuncGetParamInfo((CUfunction)kernel, 0, &offset, &size), CUDA_ERROR_INVALID_HANDLE);
    RETURNS(cuFuncGetName(&name, NULL), CUDA_ERROR_INVALID_VALUE);
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuFuncGetName(&name, function));
    cr_assert_str_eq(name, "append");
    OK(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    cr_assert(offset == 8 && size == 4);
    RETURNS(cuKernelGetParamInfo(kernel, 2, &offset, &size), CUDA_ERROR_INVALID_VALUE);
}

Test(kernels, a_kernel_handle_launches_as_a_function)
{
    CUdeviceptr word = new_word();

    append_kernel = (CUfunction)library_kernel();
    OK(append(NULL, word, 7));
    cr_assert_eq(read_word(word), 7);
}

Test(kernels, a_packed_buffer_is_copied_at_the_launch)
{
    struct {
        CUdeviceptr word;
        unsigned digit;
    } packed = {new_word(), 1};
    size_t size = sizeof(packed);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    void *list[] = {&packed.word, &packed.digit};

    OK(cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    packed.digit = 2;
    OK(cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    cr_assert_eq(read_word(packed.word), 12);

    RETURNS(cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, list, extra),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
            CUDA_ERROR_INVALID_VALUE);
    size = 8;
    RETURNS(cuLaunchKernel(append_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra),
            CUDA_ERROR_INVALID_VALUE);
}

static CUresult launch_shape(unsigned grid_y, unsigned block_x, unsigned block_y, unsigned shared)
{
    return cuLaunchKernel(trap_kernel, 1, grid_y, 1, block_x, block_y, 1, shared, NULL, NULL, NULL);
}

Test(kernels, a_launch_must_fit_the_device)
{
    RETURNS(launch_shape(0, 1, 1, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(launch_shape(65536, 1, 1, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(launch_shape(1, 1024, 2, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(launch_shape(1, 1, 1, 65536), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuLaunchCooperativeKernel(trap_kernel, 1000, 1, 1, 1, 1, 1, 0, NULL, NULL),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    OK(cuFuncSetAttribute(trap_kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
    OK(cuGraphAddKernelNode(
        &(CUgraphNode){0}, new_graph(), NULL, 0,
        &(CUDA_KERNEL_NODE_PARAMS){trap_kernel, 1, 1, 1, 1, 1, 1, .sharedMemBytes = 65536}));
}

Test(kernels, occupancy_follows_the_block_size)
{
    int blocks;
    int threads;

    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, append_kernel, 256, 0));
    cr_assert_eq(blocks, 6);
    OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, append_kernel, NULL, 0, 0));
    cr_assert_eq(threads, 768);
}

Test(kernels, a_module_has_variables_until_it_is_unloaded)
{
    CUdeviceptr answer;
    const char *name;

    OK(cuModuleGetGlobal(&answer, NULL, module, "answer"));
    cr_assert_eq(read_word(answer), 42);
    RETURNS(cuModuleGetFunction(&trap_kernel, module, "absent"), CUDA_ERROR_NOT_FOUND);
    OK(cuModuleUnload(module));
    RETURNS(cuMemGetAddressRange(NULL, NULL, answer), CUDA_ERROR_NOT_FOUND);
    RETURNS(cuFuncGetName(&name, append_kernel), CUDA_ERROR_INVALID_HANDLE);
}

Test(kernels, a_fault_is_late_and_sticky)
{
    unsigned *later = new_pinned_word();
    CUdeviceptr memory;

    OK(append(NULL, new_word() + sizeof(unsigned), 1));
    OK(append(NULL, on_device(later), 1));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    cr_assert_eq(*later, 0);
    RETURNS(cuMemAlloc(&memory, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
    OK(cuDevicePrimaryCtxReset(0));
    RETURNS(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(kernels, a_misaligned_access_faults)
{
    CUdeviceptr memory;

    OK(cuMemAlloc(&memory, 16));
    OK(append(NULL, memory + 2, 1));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_MISALIGNED_ADDRESS);
}

Test(kernels, a_trap_fails_the_launch)
{
    OK(launch_shape(1, 1, 1, 0));
    RETURNS(cuStreamSynchronize(NULL), CUDA_ERROR_LAUNCH_FAILED);
}

Test(kernels, contexts_share_neither_functions_nor_events_nor_memory)
{
    CUdeviceptr word = new_word();
    CUevent event = new_event();
    CUcontext other;

    OK(cuCtxCreate(&other, NULL, 0, 0));
    RETURNS(append(NULL, word, 1), CUDA_ERROR_INVALID_HANDLE);
    RETURNS(cuEventRecord(event, NULL), CUDA_ERROR_INVALID_HANDLE);
    append_kernel = (CUfunction)library_kernel();
    OK(append(NULL, word, 1));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(kernels, the_context_stack_belongs_to_the_thread)
{
    CUdeviceptr memory;
    CUcontext other;
    CUcontext current;

    OK(cuCtxCreate(&other, NULL, 0, 0));
    OK(cuCtxDestroy(other));
    OK(cuCtxPopCurrent(&current));
    cr_assert_eq(current, context);
    RETURNS(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuCtxPushCurrent(other));
    RETURNS(cuMemAlloc(&memory, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

Test(kernels, a_reset_destroys_all_and_changes_the_id)
{
    static unsigned ring[16];
    CUdeviceptr word = new_word();
    unsigned long long before;
    unsigned long long after;

    OK(cuMemHostRegister(ring, sizeof(ring), CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuCtxGetId(context, &before));
    OK(cuDevicePrimaryCtxReset(0));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxGetId(context, &after));
    cr_assert_neq(before, after);
    RETURNS(cuMemFree(word), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemHostUnregister(ring), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    RETURNS(append(NULL, word, 1), CUDA_ERROR_INVALID_HANDLE);
}
