/* shim/handlers/pools.c: stream-ordered pools. Their memory belongs to no context, and the devices
 * that can read it are the pool's. */
#include <stdlib.h>

#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/watch.h"

/* One that has been opened to other devices. */
struct pool {
    struct range handle;
    uint64_t devices;
};

static struct range_map pools; /* needs the recorder's lock */

static uint64_t granted_devices(CUmemoryPool handle)
{
    recorder_lock();
    const struct pool *pool = range_map_find(&pools, (uintptr_t)handle, 1);
    uint64_t devices = pool ? pool->devices : 0;
    recorder_unlock();
    return devices;
}

static void set_granted_devices(CUmemoryPool handle, uint64_t devices)
{
    struct pool *pool = devices ? malloc(sizeof *pool) : NULL;

    recorder_lock();
    free(range_map_take(&pools, (uintptr_t)handle, 1));
    if (pool) {
        *pool = (struct pool){handle_range(handle), devices};
        range_map_put(&pools, pool);
    }
    recorder_unlock();
}

/* A pool may lie on another device than the stream's, or on the host. */
static void add_from_pool(struct range range, CUstream stream)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                    CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    unsigned type = 0;
    struct place place = {NULL, CU_DEVICE_INVALID};
    CUmemoryPool pool = NULL;
    struct context *context;
    enum stream_use use = stream_use(stream, &context);

    stream_heed_answer(use, CUDA_SUCCESS);
    /* Under capture the call makes a node, whose memory exists only while its graph runs. */
    if (use != STREAM_RUNNING || !range.size)
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuPointerGetAttributes(
        3, wanted, (void *[]){&type, &place.device, &pool}, range.base);

    capture_mode_restore(mode);
    if (!recorder_check(result, "find the device of a pool's memory"))
        return;
    struct memory memory = memory_of_kind(range, MEMORY_POOL, place);

    memory.source = pool;
    memory.devices = (type == CU_MEMORYTYPE_DEVICE ? memory.devices : 0) | granted_devices(pool);
    lifetime_begin_as(&memory);
}

CUresult on_cuMemAllocAsync(const struct call *call, CUdeviceptr *address, size_t size,
                            CUstream stream)
{
    CUresult result = REAL(call, cuMemAllocAsync)(address, size, stream);

    if (result == CUDA_SUCCESS)
        add_from_pool((struct range){*address, size}, explicit_stream(call, stream));
    return result;
}

CUresult on_cuMemAllocFromPoolAsync(const struct call *call, CUdeviceptr *address, size_t size,
                                    CUmemoryPool pool, CUstream stream)
{
    CUresult result = REAL(call, cuMemAllocFromPoolAsync)(address, size, pool, stream);

    if (result == CUDA_SUCCESS)
        add_from_pool((struct range){*address, size}, explicit_stream(call, stream));
    return result;
}

/* It may have the handle of one that was destroyed. */
CUresult on_cuMemPoolCreate(const struct call *call, CUmemoryPool *pool,
                            const CUmemPoolProps *properties)
{
    CUresult result = REAL(call, cuMemPoolCreate)(pool, properties);

    if (result == CUDA_SUCCESS)
        set_granted_devices(*pool, 0);
    return result;
}

static bool is_of_pool(const struct memory *memory, const void *pool)
{
    return pool && memory->kind == MEMORY_POOL && memory->source == pool;
}

CUresult on_cuMemPoolSetAccess(const struct call *call, CUmemoryPool pool,
                               const CUmemAccessDesc *grants, size_t count)
{
    struct access_change change = access_change_of(grants, count);
    struct memory_filter of_pool = {is_of_pool, pool};
    uint64_t before = granted_devices(pool);
    uint64_t kept = before & ~change.revoked;

    set_granted_devices(pool, kept);
    for (struct memory memory = {0}; change.revoked && lifetime_next(of_pool, &memory);)
        lifetime_begin_revoke(memory.range, change.revoked, NULL);
    CUresult result = REAL(call, cuMemPoolSetAccess)(pool, grants, count);

    set_granted_devices(pool, result == CUDA_SUCCESS ? kept | change.granted : before);
    for (struct memory memory = {0}; lifetime_next(of_pool, &memory);) {
        lifetime_end_revoke(memory.range, change.revoked, result);
        if (result == CUDA_SUCCESS)
            lifetime_grant(memory.range, change.granted);
    }
    return result;
}
