/* Makes the transfers that the first argument names, between `target`, `source` and the host.
 * Prints the target afterwards, or what the host got.
 * The build with CUDA_API_PER_THREAD_DEFAULT_STREAM calls the _ptds and _ptsz entries. */
#include <stdint.h>

#include "support.h"

enum { ROW = 16, ROWS = 3, SLICES = 2, PITCH = 40, SLICE_ROWS = 5 };

static CUdeviceptr target;
static CUdeviceptr source;
static unsigned char *host;

static void write_values(void)
{
    CUstreamBatchMemOpParams batch[] = {
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, target + 16, {.value = 3}, 0, 0}},
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, target + 16, {.value = 3}, 0, 0}},
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, target + 24, {.value64 = 4}, 0, 0}},
    };

    CHECK(cuStreamWriteValue32(NULL, target + 4, 1, 0));
    CHECK(cuStreamWriteValue64(NULL, target + 8, 2, 0));
    CHECK(cuStreamBatchMemOp(NULL, 3, batch, 0));
}

static void peer_copies(void)
{
    CUDA_MEMCPY3D_PEER box = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = source,
        .srcContext = context,
        .srcPitch = ROW,
        .srcHeight = ROWS,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = target + 100,
        .dstContext = context,
        .dstPitch = PITCH,
        .dstHeight = ROWS,
        .WidthInBytes = ROW,
        .Height = ROWS,
        .Depth = 1,
    };

    CHECK(cuMemcpyPeer(target, context, source + 4, context, 20));
    CHECK(cuMemcpyPeerAsync(target + 40, context, source, context, 24, NULL));
    CHECK(cuMemcpy3DPeer(&box));
    box.dstDevice += 100;
    CHECK(cuMemcpy3DPeerAsync(&box, NULL));
}

/* These refuse the legacy stream. */
static void batches(void)
{
    CUdeviceptr targets[] = {target, target + 40, (uintptr_t)host + 100};
    CUdeviceptr sources[] = {source, (uintptr_t)host, source + 8};
    CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUDA_MEMCPY3D_BATCH_OP boxes[2];

    CHECK(cuMemcpyBatchAsync(targets, sources, (size_t[]){20, 24, 28}, 3, &in_order, (size_t[]){0},
                             1, stream));
    for (size_t i = 0; i < 2; i++)
        boxes[i] = (CUDA_MEMCPY3D_BATCH_OP){
            .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = source}}},
            .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER,
                    {.ptr = {.ptr = target + 100 * (i + 1), .rowLength = i * PITCH}}},
            .extent = {ROW, ROWS, 1},
            .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
        };
    CHECK(cuMemcpy3DBatchAsync(2, boxes, 0, stream));
}

static void arrays(void)
{
    CUDA_ARRAY_DESCRIPTOR shape = {COUNT, 0, CU_AD_FORMAT_FLOAT, 1};
    CUarray first;
    CUarray second;

    CHECK(cuArrayCreate(&first, &shape));
    CHECK(cuArrayCreate(&second, &shape));
    CHECK(cuMemcpyDtoA(first, 0, source, BYTES));
    CHECK(cuMemcpyHtoA(first, 0, host, 8));
    CHECK(cuMemcpyHtoAAsync(first, 8, host, 8, NULL));
    CHECK(cuMemcpyAtoA(second, 0, first, 0, BYTES));
    CHECK(cuMemcpyAtoD(target + 8, second, 4, 32));
    CHECK(cuMemcpyAtoH(host, second, 0, 64));
    print_hex(host, 64);
}

/* What lies between the rows is `padding`, and the host never gets it. */
static void pitched_download(char **argv)
{
    CUDA_MEMCPY3D box = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = source,
        .srcPitch = PITCH,
        .srcHeight = SLICE_ROWS,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = host,
        .dstPitch = ROW,
        .dstHeight = ROWS,
        .WidthInBytes = ROW,
        .Height = ROWS,
        .Depth = SLICES,
    };

    CHECK(cuMemsetD8Async(source + ROW, option(argv, "padding", 0), PITCH - ROW, stream));
    if (has_word(argv, "replay"))
        begin_capture();
    scale(stream, source + PITCH, target, (float)option(argv, "factor", 2), ROW / sizeof(float));
    CHECK(cuMemcpy3DAsync(&box, stream));
    if (has_word(argv, "replay"))
        CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    CHECK(cuStreamSynchronize(stream));
    print_hex(host, (size_t)ROW * ROWS * SLICES);
}

/* The direction is left to the driver, and the host cannot read the address that it is given. */
static void from_device_address_of_host(void)
{
    void *registered = aligned_alloc(4096, 4096);
    CUdeviceptr address;

    REQUIRE(registered);
    memset(registered, 9, BYTES);
    CHECK(cuMemHostRegister(registered, BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    CHECK(cuMemHostGetDevicePointer(&address, registered, 0));
    CHECK(cuMemcpy(target, address, 32));
    CHECK(cuMemcpy(target + 32, (uintptr_t)registered, 16));
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    start_cuda();
    target = new_floats(COUNT, 0.1F);
    source = new_floats(COUNT, 1000.1F);
    CHECK(cuMemAllocHost((void **)&host, BYTES));
    memset(host, 7, BYTES);
    if (has_word(argv, "pitched")) {
        pitched_download(argv);
        return 0;
    }
    if (has_word(argv, "values"))
        write_values();
    if (has_word(argv, "peers"))
        peer_copies();
    if (has_word(argv, "batches"))
        batches();
    if (has_word(argv, "arrays"))
        arrays();
    if (has_word(argv, "host-alias"))
        from_device_address_of_host();
    print_device(target, BYTES);
    return 0;
}
