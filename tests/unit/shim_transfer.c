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
