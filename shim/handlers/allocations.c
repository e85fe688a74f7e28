/* shim/handlers/allocations.c: memory coming and going. */
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/watch.h"

static void add(uint64_t address, uint64_t size, enum memory_kind kind)
{
    struct place place;

    if (size == 0)
        return;
    if (place_of_thread(&place))
        lifetime_begin((struct range){address, size}, kind, place);
    else
        recorder_stop("the driver does not name an allocation's context");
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

    if (result == CUDA_SUCCESS && flags == CU_MEM_ATTACH_GLOBAL)
        add(*address, size, MEMORY_MANAGED);
    return result;
}

/* A pool may lie on another device or on the host, where this context need not have access. */
static bool is_on_device(CUdeviceptr address, CUdevice device)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int ordinal = CU_DEVICE_INVALID;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result =
        driver.cuPointerGetAttributes(2, wanted, (void *[]){&type, &ordinal}, address);

    capture_mode_restore(mode);
    return recorder_check(result, "find the device of a pool's memory") &&
           type == CU_MEMORYTYPE_DEVICE && ordinal == device;
}

static void add_from_pool(CUdeviceptr address, size_t size, CUstream stream)
{
    struct context *context;
    enum stream_use use = stream_use(stream, &context);

    stream_heed_answer(use, CUDA_SUCCESS);
    /* Under capture the call makes a node, whose memory exists only while its graph runs. */
    if (use == STREAM_RUNNING && context && size && is_on_device(address, context->place.device))
        lifetime_begin((struct range){address, size}, MEMORY_POOL, context->place);
}

CUresult on_cuMemAllocAsync(const struct call *call, CUdeviceptr *address, size_t size,
                            CUstream stream)
{
    CUresult result = REAL(call, cuMemAllocAsync)(address, size, stream);

    if (result == CUDA_SUCCESS)
        add_from_pool(*address, size, explicit_stream(call, stream));
    return result;
}

CUresult on_cuMemAllocFromPoolAsync(const struct call *call, CUdeviceptr *address, size_t size,
                                    CUmemoryPool pool, CUstream stream)
{
    CUresult result = REAL(call, cuMemAllocFromPoolAsync)(address, size, pool, stream);

    if (result == CUDA_SUCCESS)
        add_from_pool(*address, size, explicit_stream(call, stream));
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

CUresult on_cuMemHostAlloc(const struct call *call, void **address, size_t size, unsigned flags)
{
    CUresult result = REAL(call, cuMemHostAlloc)(address, size, flags);

    /* Write-combined memory has another address on the device. */
    if (result == CUDA_SUCCESS && !(flags & CU_MEMHOSTALLOC_WRITECOMBINED))
        add((uintptr_t)*address, size, MEMORY_PINNED);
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

CUresult on_cuMemUnmap(const struct call *call, CUdeviceptr address, size_t size)
{
    struct range range = {address, size};

    lifetime_begin_release(range, NULL);
    return lifetime_end_release(range, REAL(call, cuMemUnmap)(address, size));
}

/* A mapping cannot be read until access is granted, so this and not cuMemMap is where it begins.
 * Of several devices that may read it, the calling thread's is the one that gets to probe it. */
CUresult on_cuMemSetAccess(const struct call *call, CUdeviceptr address, size_t size,
                           const CUmemAccessDesc *grants, size_t count)
{
    struct range range = {address, size};
    struct place place = {NULL, CU_DEVICE_INVALID};
    bool granted = false;
    bool revoked = false;
    bool placed = place_of_thread(&place);

    for (size_t i = 0; grants && i < count; i++) {
        bool on_device = grants[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE;

        if (on_device && !placed && place.device == CU_DEVICE_INVALID)
            place.device = grants[i].location.id;
        if (grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
            revoked = true;
        else
            granted |= on_device && grants[i].location.id == place.device;
    }
    if (revoked)
        lifetime_begin_release(range, NULL);
    CUresult result = REAL(call, cuMemSetAccess)(address, size, grants, count);

    if (revoked)
        lifetime_end_release(range, result);
    else if (granted && size && result == CUDA_SUCCESS)
        lifetime_begin(range, MEMORY_MAPPED, place);
    return result;
}
