/* Doubles 1, 2, ... into memory of the kind that the argument names, and prints the result. */
#include "support.h"

static CUdeviceptr from_pool(void)
{
    CUmemoryPool pool;
    CUdeviceptr address;
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
    };

    CHECK(cuMemPoolCreate(&pool, &properties));
    CHECK(cuMemAllocFromPoolAsync(&address, BYTES, pool, stream));
    return address;
}

static CUdeviceptr allocate(const char *kind)
{
    CUdeviceptr address = 0;
    size_t size;

    if (strcmp(kind, "pitched") == 0)
        CHECK(cuMemAllocPitch(&address, &size, BYTES, 1, sizeof(float)));
    else if (strcmp(kind, "managed") == 0)
        CHECK(cuMemAllocManaged(&address, BYTES, CU_MEM_ATTACH_GLOBAL));
    else if (strcmp(kind, "pinned") == 0)
        CHECK(cuMemHostAlloc((void **)&address, BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
    else if (strcmp(kind, "default-pool") == 0)
        CHECK(cuMemAllocAsync(&address, BYTES, stream));
    else if (strcmp(kind, "own-pool") == 0)
        address = from_pool();
    return address;
}

int main(int argc, char **argv)
{
    float result[COUNT];

    REQUIRE(argc == 2);
    start_cuda();
    CUdeviceptr out = allocate(argv[1]);

    scale(stream, out, new_floats(COUNT, 1), 2, COUNT);
    CHECK(cuMemcpyDtoHAsync(result, out, BYTES, stream));
    CHECK(cuStreamSynchronize(stream));
    print_hex(result, BYTES);
    return 0;
}
