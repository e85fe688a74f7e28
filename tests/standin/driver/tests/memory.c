/* Allocation, copies and memsets. */
#include "fixture.h"

#include <errno.h>
#include <unistd.h>

#define CHUNK (2 * MIB)

TestSuite(memory, .init = start_gpu);

static const CUmemAllocationProp on_gpu = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
static const CUmemAccessDesc read_write = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                           .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

static uint64_t attribute(CUpointer_attribute which, CUdeviceptr address)
{
    uint64_t value = 0;

    OK(cuPointerGetAttribute(&value, which, address));
    return value;
}

Test(memory, the_host_cannot_read_device_memory)
{
    int ends[2];

    cr_assert_eq(pipe(ends), 0);
    cr_assert_eq(write(ends[1], (void *)(uintptr_t)new_word(), 4), -1);
    cr_assert_eq(errno, EFAULT);
}

Test(memory, a_freed_address_comes_back_as_junk_with_another_id)
{
    CUdeviceptr first = new_word();
    uint64_t first_id = attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, first);
    CUdeviceptr second;

    OK(cuMemFree(first));
    RETURNS(cuMemFree(first), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemAlloc(&second, 4));
    cr_assert_eq(second, first);
    cr_assert_neq(read_word(second), 0);
    cr_assert_neq(attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, second), first_id);
}

Test(memory, the_device_can_fill_up)
{
    CUdeviceptr memory;
    size_t free_bytes;
    size_t total;

    OK(cuMemGetInfo(&free_bytes, &total));
    OK(cuMemAlloc(&memory, free_bytes));
    RETURNS(cuMemAlloc(&(CUdeviceptr){0}, 1), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemFree(memory));
    RETURNS(cuMemAlloc(&memory, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    RETURNS(cuMemAlloc(&memory, 0), CUDA_ERROR_INVALID_VALUE);
}

Test(memory, a_foreign_pointer_has_no_attributes)
{
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 9;

    RETURNS(cuPointerGetAttribute(&type, which, (uintptr_t)&type), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemGetAddressRange(NULL, NULL, (uintptr_t)&type), CUDA_ERROR_NOT_FOUND);
    OK(cuPointerGetAttributes(1, &which, (void *[]){&type}, (uintptr_t)&type));
    cr_assert_eq(type, 0);
}

Test(memory, kernels_reach_registered_memory_only_by_its_device_address)
{
    static unsigned ring[16];
    CUdeviceptr address;

    OK(cuMemHostRegister(ring, sizeof(ring),
                         CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    RETURNS(cuMemHostRegister(ring + 1, 4, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    OK(cuMemHostGetDevicePointer(&address, &ring[3], 0));
    OK(append(NULL, address, 5));
    OK(cuCtxSynchronize());
    cr_assert_eq(ring[3], 5);
    OK(append(NULL, (uintptr_t)&ring[3], 5));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(memory, a_copy_stays_inside_its_allocation_and_its_kind)
{
    CUdeviceptr word = new_word();
    char host[8] = "";

    RETURNS(cuMemcpyHtoD(word, host, 5), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemcpyDtoD(word, (uintptr_t)host, 4), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemcpyDtoH((void *)(uintptr_t)word, word, 4), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemcpy((uintptr_t)host, word + 8, 4), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemsetD32(word, 0, 2), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemsetD16(word + 1, 0, 1), CUDA_ERROR_INVALID_VALUE);
}

Test(memory, a_pageable_source_is_read_at_the_call_and_a_pinned_one_later)
{
    CUdeviceptr first = new_word();
    CUdeviceptr second = new_word();
    unsigned *pinned = new_pinned_word();
    unsigned pageable = *pinned = 1;

    OK(cuMemcpyHtoDAsync(first, &pageable, 4, NULL));
    OK(cuMemcpyHtoDAsync(second, pinned, 4, NULL));
    pageable = *pinned = 2;
    cr_assert_eq(read_word(first), 1);
    cr_assert_eq(read_word(second), pageable);
}

Test(memory, an_asynchronous_download_waits_only_for_a_pageable_target)
{
    CUdeviceptr word = new_word();
    unsigned *pinned = new_pinned_word();
    unsigned pageable = 0;

    OK(append(NULL, word, 3));
    OK(cuMemcpyDtoHAsync(pinned, word, 4, NULL));
    cr_assert_eq(*pinned, 0);
    OK(cuMemcpyDtoHAsync(&pageable, word, 4, NULL));
    cr_assert(pageable == 3 && *pinned == 3);
}

Test(memory, a_synchronous_pageable_upload_returns_before_it_lands)
{
    CUdeviceptr word = new_word();
    unsigned value = 4;

    OK(cuMemcpyHtoD(word, &value, 4));
    OK(cuMemcpyDtoHAsync(&value, word, 4, new_stream(CU_STREAM_NON_BLOCKING)));
    cr_assert_eq(value, 0);
    cr_assert_eq(read_word(word), 4);
}

Test(memory, planes_follow_their_pitch)
{
    uint16_t host[2][3];
    CUdeviceptr plane;
    size_t pitch;

    OK(cuMemAllocPitch(&plane, &pitch, sizeof(host[0]), 2, 4));
    OK(cuMemsetD2D8(plane, pitch, 0, sizeof(host[0]), 2));
    OK(cuMemsetD2D16Async(plane + 2, pitch, 0x1234, 2, 2, NULL));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                   .srcDevice = plane,
                                   .srcPitch = pitch,
                                   .dstMemoryType = CU_MEMORYTYPE_HOST,
                                   .dstHost = host,
                                   .dstPitch = sizeof(host[0]),
                                   .WidthInBytes = sizeof(host[0]),
                                   .Height = 2}));

    const uint16_t expected[2][3] = {{0, 0x1234, 0x1234}, {0, 0x1234, 0x1234}};
    cr_assert_eq(memcmp(host, expected, sizeof(host)), 0);
}

Test(memory, pool_memory_exists_only_in_stream_order)
{
    CUstream owner = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr memory;

    OK(cuMemAllocAsync(&memory, 4, owner));
    OK(append(owner, memory, 1));
    OK(cuMemFreeAsync(memory, owner));
    RETURNS(cuMemGetAddressRange(NULL, NULL, memory), CUDA_ERROR_NOT_FOUND);
    RETURNS(cuMemFreeAsync(memory, owner), CUDA_ERROR_INVALID_VALUE);
    OK(cuStreamSynchronize(owner));

    OK(cuMemAllocAsync(&memory, 4, owner));
    OK(append(other, memory, 1));
    RETURNS(cuStreamSynchronize(other), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(memory, a_pool_counts_what_is_in_use)
{
    CUmemoryPool pool;
    CUdeviceptr memory;
    cuuint64_t used;
    cuuint64_t most;

    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemAllocAsync(&memory, 100, NULL));
    OK(cuMemFreeAsync(memory, NULL));
    OK(cuMemAllocFromPoolAsync(&memory, 40, pool, NULL));
    OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &most));
    cr_assert(used == 40 && most == 100);
    RETURNS(cuMemPoolDestroy(pool), CUDA_ERROR_INVALID_VALUE);
}

/* Two chunks mapped side by side, then a hole. */
static CUdeviceptr map_two_chunks(void)
{
    CUdeviceptr base;

    OK(cuMemAddressReserve(&base, 4 * CHUNK, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle handle;

        OK(cuMemCreate(&handle, CHUNK, &on_gpu, 0));
        OK(cuMemMap(base + i * CHUNK, CHUNK, 0, handle, 0));
        RETURNS(cuMemMap(base, CHUNK, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
        OK(cuMemRelease(handle));
    }
    return base;
}

Test(memory, a_buffer_can_span_mappings)
{
    CUdeviceptr base = map_two_chunks();
    CUdeviceptr start;
    size_t size;

    RETURNS(cuMemsetD32(base, 7, 1), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemSetAccess(base, 2 * CHUNK, &read_write, 1));
    OK(cuMemsetD32(base + CHUNK - 4, 7, 2));
    cr_assert_eq(read_word(base + CHUNK), 7);
    OK(cuMemGetAddressRange(&start, &size, base + CHUNK + 4));
    cr_assert(start == base + CHUNK && size == CHUNK);
    cr_assert_eq(attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, base + CHUNK), 4 * CHUNK);
    cr_assert_eq(attribute(CU_POINTER_ATTRIBUTE_MAPPED, base + 2 * CHUNK), 0);

    RETURNS(cuMemUnmap(base, CHUNK / 2), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemAddressFree(base, 4 * CHUNK), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemUnmap(base, 2 * CHUNK));
    OK(cuMemAddressFree(base, 4 * CHUNK));
}

Test(memory, a_mapping_is_closed_until_access_is_set)
{
    OK(append(NULL, map_two_chunks(), 1));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(memory, a_free_waits_for_queued_work_and_an_unmap_does_not)
{
    CUdeviceptr base = map_two_chunks();
    CUdeviceptr word = new_word();

    OK(append(NULL, word, 1));
    OK(cuMemFree(word));
    OK(cuMemSetAccess(base, CHUNK, &read_write, 1));
    OK(append(NULL, base, 1));
    OK(cuMemUnmap(base, CHUNK));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}
