/* Memory that several devices, streams or processes share. */
#include "fixture.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const CUmemAccessDesc first_device = {{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                             CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
static CUcontext second;

static void start_two_gpus(void)
{
    setenv("STANDIN_DEVICES", "2", 1);
    start_gpu();
    OK(cuDevicePrimaryCtxRetain(&second, 1));
}

TestSuite(devices, .init = start_two_gpus);

static CUdeviceptr new_word_on_second(void)
{
    OK(cuCtxPushCurrent(second));

    CUdeviceptr word = new_word();
    OK(cuCtxPopCurrent(NULL));
    return word;
}

static void assert_faults(CUstream stream, CUdeviceptr word)
{
    OK(append(stream, word, 1));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(visibility, the_list_orders_devices_and_ends_at_a_bad_entry)
{
    CUuuid uuid;
    int count;

    setenv("STANDIN_DEVICES", "3", 1);
    setenv("CUDA_VISIBLE_DEVICES", "2,0,7,1", 1);
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    cr_assert_eq(count, 2);
    OK(cuDeviceGetUuid(&uuid, 0));
    cr_assert_str_eq(uuid.bytes, "stand-in-gpu-02");
    RETURNS(cuDeviceGetUuid(&uuid, 2), CUDA_ERROR_INVALID_DEVICE);
}

Test(visibility, an_empty_list_leaves_no_device)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    RETURNS(cuInit(0), CUDA_ERROR_NO_DEVICE);
}

Test(devices, a_kernel_reaches_a_peer_only_while_that_is_enabled)
{
    CUdeviceptr word = new_word_on_second();
    CUdeviceptr usable;
    int ordinal;

    OK(cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, word));
    cr_assert_eq(ordinal, 1);
    RETURNS(cuPointerGetAttribute(&usable, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, word),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuCtxEnablePeerAccess(context, 0), CUDA_ERROR_INVALID_CONTEXT);
    RETURNS(cuCtxDisablePeerAccess(second), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    OK(cuCtxEnablePeerAccess(second, 0));
    RETURNS(cuCtxEnablePeerAccess(second, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    OK(append(NULL, word, 4));
    cr_assert_eq(read_word(word), 4);
    OK(cuCtxDisablePeerAccess(second));
    assert_faults(NULL, word);
}

Test(devices, a_peer_copy_is_ordered_with_both_contexts)
{
    CUdeviceptr source = new_word();
    CUdeviceptr target = new_word_on_second();

    OK(append(new_stream(CU_STREAM_NON_BLOCKING), source, 3));
    RETURNS(cuMemcpyPeer(target, context, source, context, 4), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemcpyPeer(target, second, source, context, 4));
    OK(cuCtxSetCurrent(second));
    cr_assert_eq(read_word(target), 3);
}

Test(devices, a_pool_is_opened_to_each_device)
{
    CUmemAccessDesc closed = {first_device.location, CU_MEM_ACCESS_FLAGS_PROT_NONE};
    CUmemoryPool pool;
    CUmemoryPool found;
    CUdeviceptr word;

    OK(cuDeviceGetMemPool(&pool, 1));
    RETURNS(cuDeviceSetMemPool(0, pool), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemAllocFromPoolAsync(&word, 4, pool, NULL));
    OK(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, word));
    cr_assert_eq(found, pool);
    OK(cuMemPoolSetAccess(pool, &first_device, 1));
    OK(append(NULL, word, 1));
    OK(cuCtxSynchronize());
    OK(cuMemPoolSetAccess(pool, &closed, 1));
    assert_faults(NULL, word);
}

Test(devices, pool_calls_need_a_context_only_for_a_default_stream)
{
    CUstream stream = new_stream(0);
    CUdeviceptr word;

    OK(cuCtxSetCurrent(NULL));
    RETURNS(cuMemAllocAsync(&word, 4, NULL), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuMemAllocAsync(&word, 4, stream));
    OK(cuMemFreeAsync(word, stream));
}

static CUmemGenericAllocationHandle new_physical(CUmemAllocationHandleType type)
{
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .requestedHandleTypes = type,
                                            .location = first_device.location};
    CUmemGenericAllocationHandle handle;

    OK(cuMemCreate(&handle, 2 * MIB, &properties, 0));
    return handle;
}

static CUdeviceptr map(CUmemGenericAllocationHandle handle, CUdevice device)
{
    CUmemAccessDesc access = first_device;
    CUdeviceptr base;

    access.location.id = device;
    OK(cuMemAddressReserve(&base, 2 * MIB, 0, 0, 0));
    OK(cuMemMap(base, 2 * MIB, 0, handle, 0));
    OK(cuMemSetAccess(base, 2 * MIB, &access, 1));
    return base;
}

Test(devices, a_mapping_is_opened_to_each_device)
{
    assert_faults(NULL, map(new_physical(CU_MEM_HANDLE_TYPE_NONE), 1));
}

Test(devices, host_memory_is_open_to_all_but_write_combined_needs_its_alias)
{
    CUdeviceptr alias;
    void *combined;

    OK(cuCtxSetCurrent(second));
    OK(cuMemHostAlloc(&combined, 4, CU_MEMHOSTALLOC_WRITECOMBINED));
    OK(cuMemHostGetDevicePointer(&alias, memset(combined, 0, 4), 0));
    OK(cuCtxSetCurrent(context));
    OK(append(NULL, alias, 5));
    OK(cuCtxSynchronize());
    cr_assert_eq(*(unsigned *)combined, 5);
    assert_faults(NULL, on_device(combined));
}

Test(devices, the_last_detach_destroys_a_context)
{
    CUcontext made;

    OK(cuCtxCreate(&made, NULL, 0, 1));
    OK(cuCtxAttach(&made, 0));
    RETURNS(cuCtxDetach(second), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuCtxDetach(made));
    OK(cuCtxDetach(made));
    RETURNS(cuCtxGetId(made, &(unsigned long long){0}), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

Test(managed, without_concurrent_access_only_the_attached_stream_reaches_it)
{
    CUdeviceptr word;

    setenv("STANDIN_CONCURRENT_MANAGED", "0", 1);
    start_gpu();

    CUstream owner = new_stream(0);
    OK(cuMemAllocManaged(&word, 8, CU_MEM_ATTACH_HOST));
    RETURNS(cuStreamAttachMemAsync(NULL, word, 0, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuStreamAttachMemAsync(owner, word, 4, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemPrefetchAsync(word, 8, first_device.location, 0, owner),
            CUDA_ERROR_INVALID_DEVICE);
    RETURNS(cuMemPrefetchAsync(new_word(), 4, first_device.location, 0, owner),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuStreamAttachMemAsync(owner, word, 0, CU_MEM_ATTACH_SINGLE));
    OK(append(owner, word, 1));
    OK(cuCtxSynchronize());
    assert_faults(new_stream(0), word);
}

Test(ipc, a_descriptor_maps_the_same_memory_again, .init = start_gpu)
{
    const CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemGenericAllocationHandle handle = new_physical(type);
    CUdeviceptr word = map(handle, 0);
    int file;

    OK(cuMemsetD32(word, 1, 1));
    OK(cuCtxSynchronize());
    RETURNS(cuMemExportToShareableHandle(&file, new_physical(CU_MEM_HANDLE_TYPE_NONE), type, 0),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuMemExportToShareableHandle(&file, handle, type, 0));
    OK(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)file, type));
    close(file);
    RETURNS(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)file, type),
            CUDA_ERROR_INVALID_VALUE);
    OK(append(NULL, map(handle, 0), 2));
    cr_assert_eq(read_word(word), 12);
}

/* Each process writes the other's word and then waits for its own. */
static bool exchange(int socket, unsigned sent, unsigned expected)
{
    const unsigned lazy = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    CUipcMemHandle handle;
    CUdeviceptr other;
    CUdeviceptr again;

    start_gpu();

    CUdeviceptr own = new_word();
    OK(cuIpcGetMemHandle(&handle, own));
    RETURNS(cuIpcOpenMemHandle(&other, handle, lazy), CUDA_ERROR_INVALID_CONTEXT);
    RETURNS(cuIpcOpenMemHandle(&other, (CUipcMemHandle){0}, lazy), CUDA_ERROR_INVALID_HANDLE);
    if (write(socket, &handle, sizeof(handle)) != sizeof(handle) ||
        read(socket, &handle, sizeof(handle)) != sizeof(handle))
        return false;
    OK(cuIpcOpenMemHandle(&other, handle, lazy));
    OK(cuIpcOpenMemHandle(&again, handle, lazy));
    RETURNS(cuMemFree(other), CUDA_ERROR_INVALID_VALUE);
    OK(cuIpcCloseMemHandle(again));
    OK(append(NULL, other, sent));
    OK(cuStreamWaitValue32(NULL, own, 1, CU_STREAM_WAIT_VALUE_GEQ));

    unsigned received = read_word(own);
    OK(cuIpcCloseMemHandle(other));
    RETURNS(cuIpcCloseMemHandle(other), CUDA_ERROR_INVALID_VALUE);
    return again == other && received == expected;
}

Test(ipc, two_processes_write_to_each_other, .timeout = 60)
{
    int sockets[2];
    int status;

    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);

    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        alarm(60);
        _exit(!exchange(sockets[1], 2, 1));
    }
    close(sockets[1]);
    cr_assert(exchange(sockets[0], 1, 2));
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
}
