/* A graph's kernel carries a pointer that it never follows, as PyTorch's often do. The program
 * releases that memory while a replay is still queued, and replays again. That is legal, and a
 * probe that read the memory would kill it. The argument says how it is released. */
#include "support.h"

static const CUmemAllocationProp on_device = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
};

static size_t page;

static void grant(CUdeviceptr address, size_t size, CUmemAccess_flags flags)
{
    CHECK(cuMemSetAccess(address, size, &(CUmemAccessDesc){on_device.location, flags}, 1));
}

/* Maps two pages, and returns an address so near the first's end that a probe reads both. */
static CUdeviceptr map_two_pages(void)
{
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;

    CHECK(cuMemGetAllocationGranularity(&page, &on_device, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
    for (int i = 0; i < 2; i++) {
        CHECK(cuMemCreate(&handle, page, &on_device, 0));
        CHECK(cuMemMap(base + i * page, page, 0, handle, 0));
        CHECK(cuMemRelease(handle));
    }
    grant(base, 2 * page, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    return base + page - BYTES;
}

static CUdeviceptr acquire(const char *how)
{
    CUdeviceptr address;

    if (strcmp(how, "free") == 0)
        CHECK(cuMemAlloc(&address, BYTES));
    else if (strcmp(how, "free-host") == 0)
        CHECK(cuMemAllocHost((void **)&address, BYTES));
    else if (strncmp(how, "free-async", strlen("free-async")) == 0)
        CHECK(cuMemAllocAsync(&address, BYTES, stream));
    else
        address = map_two_pages();
    CHECK(cuStreamSynchronize(stream));
    return address;
}

static void release(const char *how, CUdeviceptr address)
{
    if (strcmp(how, "free") == 0)
        CHECK(cuMemFree(address));
    else if (strcmp(how, "free-host") == 0)
        CHECK(cuMemFreeHost((void *)address));
    else if (strcmp(how, "free-async") == 0)
        CHECK(cuMemFreeAsync(address, stream));
    else if (strcmp(how, "free-async-elsewhere") == 0)
        CHECK(cuMemFreeAsync(address, new_stream()));
    else if (strcmp(how, "unmap") == 0)
        CHECK(cuMemUnmap(address + BYTES, page));
    else
        grant(address + BYTES, page, CU_MEM_ACCESS_FLAGS_PROT_NONE);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);
    CUdeviceptr bystander = acquire(argv[1]);

    begin_capture();
    increment(stream, values, COUNT, bystander);
    CUgraphExec exec = instantiate(end_capture());

    CHECK(cuGraphLaunch(exec, stream));
    increment(stream, values, COUNT, bystander);
    release(argv[1], bystander);
    CHECK(cuGraphLaunch(exec, stream));
    increment(stream, values, COUNT, bystander);
    print_device(values, BYTES);
    return 0;
}
