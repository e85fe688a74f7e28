/* shim/handlers/allocations.c: device, managed and host memory coming and going. */
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/watch.h"

static void add(uint64_t address, uint64_t size, enum memory_kind kind)
{
    struct place place;

    if (size && lifetime_find_place(address, &place))
        lifetime_begin((struct range){address, size}, kind, place);
}

CUresult on_cuMemAlloc_v2(const struct call *call, CUdeviceptr *address, size_t size)
{
    CUresult result = REAL(call, cuMemAlloc_v2)(address, size);

    if (result == CUDA_SUCCESS)
        add(*address, size, MEMORY_DEVICE);
    return result;
}

CUresult on_cuMemAllocPitch_v2(const struct call *call, CUdeviceptr *address, size_t *pitch,
                               size_t width, size_t height, unsigned element)
{
    CUresult result = REAL(call, cuMemAllocPitch_v2)(address, pitch, width, height, element);

    if (result == CUDA_SUCCESS)
        add(*address, *pitch * height, MEMORY_DEVICE);
    return result;
}

CUresult on_cuMemAllocManaged(const struct call *call, CUdeviceptr *address, size_t size,
                              unsigned flags)
{
    CUresult result = REAL(call, cuMemAllocManaged)(address, size, flags);
    struct place place;

    if (result == CUDA_SUCCESS && size && lifetime_find_place(*address, &place)) {
        struct memory memory = lifetime_managed((struct range){*address, size}, place, flags);

        lifetime_begin_as(&memory);
    }
    return result;
}

/* Where attachments count, probes keep off for good: they know no stream's place in the order. */
CUresult on_cuStreamAttachMemAsync(const struct call *call, CUstream stream, CUdeviceptr address,
                                   size_t size, unsigned flags)
{
    struct memory memory = {0};

    recorder_lock();
    memory_find(address, &memory);
    recorder_unlock();
    bool restricts = memory.kind == MEMORY_MANAGED && memory.devices != ALL_DEVICES &&
                     flags != CU_MEM_ATTACH_GLOBAL;
    uint64_t revoked = restricts ? memory.devices : 0;

    lifetime_begin_revoke(memory.range, revoked, explicit_stream(call, stream));
    CUresult result = REAL(call, cuStreamAttachMemAsync)(stream, address, size, flags);

    lifetime_end_revoke(memory.range, revoked, result);
    return result;
}

/* With unified addressing, which every supported GPU has, a kernel uses the host's address. */
CUresult on_cuMemAllocHost_v2(const struct call *call, void **address, size_t size)
{
    CUresult result = REAL(call, cuMemAllocHost_v2)(address, size);

    if (result == CUDA_SUCCESS)
        add((uintptr_t)*address, size, MEMORY_PINNED);
    return result;
}

/* For the host memory that is the exception: its address on the device must be asked for. */
static void add_mapped_host(void *host, size_t size, enum memory_kind kind, bool portable)
{
    CUdeviceptr address = 0;
    struct place place;

    if (!size || !lifetime_find_place((uintptr_t)host, &place))
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuMemHostGetDevicePointer_v2(&address, host, 0);

    capture_mode_restore(mode);
    /* It is not mapped, so no kernel can use it. */
    if (result == CUDA_ERROR_INVALID_VALUE ||
        !recorder_check(result, "find host memory's address on the device"))
        return;

    struct memory memory = memory_of_kind((struct range){address, size}, kind, place);
    bool has_one_address = address == (uintptr_t)host;

    memory.host_address = has_one_address ? 0 : (uintptr_t)host;
    memory.readers = portable && has_one_address ? READ_BY_DEVICES : READ_BY_OWNER;
    memory.devices = ALL_DEVICES;
    lifetime_begin_as(&memory);
}

CUresult on_cuMemHostAlloc(const struct call *call, void **address, size_t size, unsigned flags)
{
    CUresult result = REAL(call, cuMemHostAlloc)(address, size, flags);

    if (result == CUDA_SUCCESS && (flags & CU_MEMHOSTALLOC_WRITECOMBINED))
        add_mapped_host(*address, size, MEMORY_PINNED, flags & CU_MEMHOSTALLOC_PORTABLE);
    else if (result == CUDA_SUCCESS)
        add((uintptr_t)*address, size, MEMORY_PINNED);
    return result;
}

CUresult on_cuMemHostRegister_v2(const struct call *call, void *address, size_t size,
                                 unsigned flags)
{
    CUresult result = REAL(call, cuMemHostRegister_v2)(address, size, flags);

    /* To read another device's registers is to act on it. */
    if (result == CUDA_SUCCESS && !(flags & CU_MEMHOSTREGISTER_IOMEMORY))
        add_mapped_host(address, size, MEMORY_REGISTERED, flags & CU_MEMHOSTREGISTER_PORTABLE);
    return result;
}

CUresult on_cuMemFree_v2(const struct call *call, CUdeviceptr address)
{
    struct range range = lifetime_begin_free(address, NULL);

    return lifetime_end_release(range, REAL(call, cuMemFree_v2)(address));
}

CUresult on_cuMemFreeAsync(const struct call *call, CUdeviceptr address, CUstream stream)
{
    struct range range = lifetime_begin_free(address, explicit_stream(call, stream));

    return lifetime_end_release(range, REAL(call, cuMemFreeAsync)(address, stream));
}

CUresult on_cuMemFreeHost(const struct call *call, void *address)
{
    struct range range = lifetime_begin_free((uintptr_t)address, NULL);

    return lifetime_end_release(range, REAL(call, cuMemFreeHost)(address));
}
