/* Memory that contexts, devices and processes share. The handlers get a driver that says yes. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <unistd.h>

#include "shim/handlers/handlers.h"
#include "shim/memory.h"
#include "shim/reach.h"
#include "shim/settings.h"
#include "shim/share.h"

enum { BASE = 0x1000000, PAGE = 0x1000 };

static const struct place first = {(CUcontext)1, 0};
static const struct place second = {(CUcontext)2, 1};

static CUresult say_yes(void)
{
    return CUDA_SUCCESS;
}

static CUresult say_no(void)
{
    return CUDA_ERROR_INVALID_VALUE;
}

static const struct call yes = {(void *)say_yes, NULL};
static const struct call no = {(void *)say_no, NULL};

static void set_limits(void)
{
    settings.digest_bytes = 1 << 20;
}

TestSuite(sharing, .init = set_limits);

static void set_access(const struct call *call, struct range pages, CUdevice device, bool granted)
{
    CUmemAccessDesc grant = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                             granted ? CU_MEM_ACCESS_FLAGS_PROT_READ : 0};

    on_cuMemSetAccess(call, BASE + pages.base * PAGE, pages.size * PAGE, &grant, 1);
}

static void map(uint64_t page, CUmemGenericAllocationHandle handle)
{
    on_cuMemMap(&yes, BASE + page * PAGE, PAGE, 0, handle, 0);
}

/* A character for each of the first pages: readable, shared, or neither. */
static const char *pages_for(struct place place)
{
    static char pages[6];
    struct region region;

    for (size_t i = 0; i < sizeof pages - 1; i++)
        if (memory_resolve_pointer(place, BASE + i * PAGE, DTYPE_UNKNOWN, &region))
            pages[i] = region.shared ? 's' : 'r';
        else
            pages[i] = '-';
    return pages;
}

Test(sharing, each_device_has_its_own_holes_in_a_virtual_range)
{
    set_access(&yes, (struct range){1, 1}, 0, true);
    set_access(&yes, (struct range){3, 1}, 0, true);
    set_access(&yes, (struct range){0, 5}, 1, true);
    set_access(&yes, (struct range){1, 2}, 1, false);
    set_access(&no, (struct range){0, 5}, 0, true);
    set_access(&no, (struct range){0, 5}, 1, false);
    cr_assert_str_eq(pages_for(first), "-r-r-");
    cr_assert_str_eq(pages_for(second), "r--rr");
    cr_assert(memory_readable(second, BASE + 3 * PAGE, 2 * PAGE));
    cr_assert_not(memory_readable(first, BASE + PAGE, 3 * PAGE));
}

Test(sharing, one_grant_covers_own_imported_and_multicast_mappings_each_as_what_it_is)
{
    CUmemGenericAllocationHandle imported = 20;
    CUmemGenericAllocationHandle multicast = 30;
    CUmemGenericAllocationHandle imported_multicast = 40;
    CUmemFabricHandle fabric = {{1}};

    on_cuMemImportFromShareableHandle(&yes, &imported, &fabric, CU_MEM_HANDLE_TYPE_FABRIC);
    on_cuMulticastCreate(&yes, &multicast, NULL);
    on_cuMemExportToShareableHandle(&yes, &fabric, multicast, CU_MEM_HANDLE_TYPE_FABRIC, 0);
    on_cuMemImportFromShareableHandle(&yes, &imported_multicast, &fabric,
                                      CU_MEM_HANDLE_TYPE_FABRIC);
    on_cuMulticastAddDevice(&yes, imported_multicast, 0);
    for (uint64_t page = 0; page < 5; page++)
        map(page, 10 * (page + 1));
    set_access(&yes, (struct range){0, 5}, 0, true);
    cr_assert_str_eq(pages_for(first), "rs--r");

    on_cuMemUnmap(&yes, BASE, 3 * PAGE);
    on_cuMemCreate(&yes, &multicast, PAGE, NULL, 0);
    map(1, multicast);
    set_access(&yes, (struct range){1, 1}, 0, true);
    cr_assert_str_eq(pages_for(first), "-r--r");
}

Test(sharing, peer_access_goes_one_way_and_ends_with_either_context)
{
    memory_add((struct range){BASE, PAGE}, MEMORY_DEVICE, first);
    memory_add((struct range){BASE + PAGE, PAGE}, MEMORY_DEVICE, second);
    memory_add((struct range){BASE + 2 * PAGE, PAGE}, MEMORY_GLOBAL, second);
    reach_set_peer(first.context, second.context, true);
    cr_assert_str_eq(pages_for(first), "rr---");
    cr_assert_str_eq(pages_for(second), "-rr--");

    reach_set_closing(second.context, true);
    cr_assert_str_eq(pages_for(first), "r----");
    cr_assert_str_eq(pages_for(second), "-rr--");
    reach_set_closing(second.context, false);
    memory_forget_context(first.context);
    cr_assert_str_eq(pages_for(first), "-----");
}

Test(sharing, a_green_context_has_the_primary_ones_memory_and_leaves_it_behind)
{
    struct place primary = first;
    struct place green = {(CUcontext)3, 0};
    CUgreenCtx handle = (CUgreenCtx)4;

    on_cuDevicePrimaryCtxRetain(&yes, &primary.context, 0);
    on_cuGreenCtxCreate(&yes, &handle, NULL, 0, 0);
    on_cuCtxFromGreenCtx(&yes, &green.context, handle);
    memory_add((struct range){BASE, PAGE}, MEMORY_DEVICE, primary);
    memory_add((struct range){BASE + PAGE, PAGE}, MEMORY_DEVICE, green);
    cr_assert_str_eq(pages_for(green), "rr---");

    on_cuGreenCtxDestroy(&yes, handle);
    cr_assert_str_eq(pages_for(primary), "rr---");
    cr_assert_str_eq(pages_for(green), "-----");
}

Test(sharing, two_descriptors_of_one_device_file_get_two_names)
{
    int descriptors[] = {open("/dev/null", O_RDWR), open("/dev/null", O_RDWR)};

    cr_assert_eq(share_of_descriptor(descriptors[0]), 0);
    uint64_t name = share_name_descriptor(descriptors[0]);

    cr_assert(name && share_of_descriptor(dup(descriptors[0])) == name);
    cr_assert_eq(share_name_descriptor(descriptors[0]), name);
    cr_assert_neq(share_name_descriptor(descriptors[1]), name);
    cr_assert_eq(share_name_descriptor(-1), 0);
}
