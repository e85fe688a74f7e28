#include <criterion/criterion.h>

#include "shim/transfer.h"

enum { DEVICE = 0x1000000, MANAGED = 0x2000000, PINNED = 0x3000000, SIZE = 0x1000 };

static void add_memory(void)
{
    memory_add((struct range){DEVICE, SIZE}, MEMORY_DEVICE, (struct place){0});
    memory_add((struct range){MANAGED, SIZE}, MEMORY_MANAGED, (struct place){0});
    memory_add((struct range){PINNED, SIZE}, MEMORY_PINNED, (struct place){0});
}

TestSuite(transfer, .init = add_memory);

Test(transfer, device_memory_is_never_taken_for_the_hosts_end)
{
    cr_assert_eq(transfer_from_host(DEVICE, DEVICE + 16, 8).kind, OP_COPY);
    cr_assert_eq(transfer_to_host(DEVICE, DEVICE + 16, 8).kind, OP_COPY);
    cr_assert_eq(transfer_from_host(DEVICE, PINNED, 8).kind, OP_UPLOAD);
}

Test(transfer, managed_memory_is_the_hosts_end_only_where_the_call_says_so)
{
    cr_assert_eq(transfer_to_host(MANAGED, DEVICE, 8).kind, OP_DOWNLOAD);
    cr_assert_eq(transfer_unified(MANAGED, DEVICE, 8).kind, OP_COPY);
}

Test(transfer, a_pitched_copy_runs_from_its_first_byte_to_its_last)
{
    struct transfer transfer = transfer_2d(&(CUDA_MEMCPY2D){
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = DEVICE,
        .srcXInBytes = 4,
        .srcY = 2,
        .srcPitch = 100,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = PINNED,
        .dstPitch = 10,
        .WidthInBytes = 10,
        .Height = 3,
    });

    cr_assert(transfer.kind == OP_DOWNLOAD && transfer.has_gaps);
    cr_assert(transfer.source.base == DEVICE + 204 && transfer.source.size == 210);
    cr_assert(transfer.target.base == PINNED && transfer.target.size == 30);
}

Test(transfer, what_lies_between_a_downloads_rows_and_slices_is_blanked)
{
    char bytes[] = "ab.cd....ef.gh";
    struct observation seen = {.before = {SNAPSHOT_VALUES, sizeof bytes - 1, .data = bytes}};
    struct transfer transfer = transfer_3d_batched(&(CUDA_MEMCPY3D_BATCH_OP){
        .src = {CU_MEMCPY_OPERAND_TYPE_POINTER,
                {.ptr = {.ptr = DEVICE, .rowLength = 3, .layerHeight = 3}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = PINNED}}},
        .extent = {2, 2, 2},
    });
    struct work *work = work_from_transfer(&transfer);

    cr_assert_eq(transfer.source.size, seen.before.size);
    cr_assert(work_trim_observation(work, &seen));
    cr_assert_arr_eq(bytes, "ab\0cd\0\0\0\0ef\0gh", sizeof bytes);
    seen.before.form = SNAPSHOT_DIGESTS;
    cr_assert_not(work_trim_observation(work, &seen));
    work_release(work);
}

Test(transfer, a_memory_operation_of_unknown_kind_is_not_taken_for_a_wait)
{
    struct transfer transfer;

    cr_assert(transfer_mem_op(&(CUstreamBatchMemOpParams){CU_STREAM_MEM_OP_BARRIER}, &transfer));
    cr_assert_not(transfer_mem_op(&(CUstreamBatchMemOpParams){8}, &transfer));
}
