/* Memory pools and their attributes. */
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "pool.h"
#include "region.h"

static CUmemoryPool default_pools[MAX_DEVICES];
static CUmemoryPool chosen_pools[MAX_DEVICES];

static CUmemoryPool pool_create(CUdevice device)
{
    CUmemoryPool pool = object_create(OBJECT_POOL, sizeof(*pool));

    pool->device = device;
    pool->devices = 1U << device;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] = 1;
    return pool;
}

static CUmemoryPool pool_default(CUdevice device)
{
    if (!default_pools[device])
        default_pools[device] = pool_create(device);
    return default_pools[device];
}

CUmemoryPool pool_current(CUdevice device)
{
    return chosen_pools[device] ? chosen_pools[device] : pool_default(device);
}

CUresult pool_check_properties(const CUmemPoolProps *properties)
{
    if (!properties || properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if (properties->handleTypes || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (properties->maxSize)
        unimplemented("a limit on a pool's size");
    return device_check(properties->location.id);
}

void pool_set_usage(CUmemoryPool pool, uint64_t used_bytes)
{
    pool->used_bytes = used_bytes;
    if (used_bytes > pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH])
        pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = used_bytes;
    if (used_bytes > pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH])
        pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH] = used_bytes;
}

CUresult on_cuDeviceGetDefaultMemPool(CUmemoryPool *out, CUdevice device)
{
    TRY(device_check(device));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = pool_default(device);
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetMemPool(CUmemoryPool *out, CUdevice device)
{
    TRY(on_cuDeviceGetDefaultMemPool(out, device));
    *out = pool_current(device);
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    if (!object_is(pool, OBJECT_POOL) || pool->device != device)
        return CUDA_ERROR_INVALID_VALUE;
    chosen_pools[device] = pool;
    return CUDA_SUCCESS;
}

CUresult on_cuMemPoolCreate(CUmemoryPool *out, const CUmemPoolProps *properties)
{
    TRY(pool_check_properties(properties));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = pool_create(properties->location.id);
    return CUDA_SUCCESS;
}

CUresult on_cuMemPoolDestroy(CUmemoryPool pool)
{
    if (!object_is(pool, OBJECT_POOL) || pool == default_pools[pool->device])
        return CUDA_ERROR_INVALID_VALUE;
    if (pool == chosen_pools[pool->device])
        chosen_pools[pool->device] = NULL;
    object_destroy(&pool->object);
    return CUDA_SUCCESS;
}

static CUresult check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
    return object_is(pool, OBJECT_POOL) && value && attribute >= 1 &&
                   attribute < COUNT_OF(pool->attributes)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

static bool is_switch(CUmemPool_attribute attribute)
{
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

static bool is_current_size(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
           attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
}

CUresult on_cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    TRY(check_attribute(pool, attribute, value));
    if (is_switch(attribute))
        *(int *)value = (int)pool->attributes[attribute];
    else
        *(cuuint64_t *)value =
            is_current_size(attribute) ? pool->used_bytes : pool->attributes[attribute];
    return CUDA_SUCCESS;
}

CUresult on_cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    TRY(check_attribute(pool, attribute, value));

    uint64_t given = is_switch(attribute) ? *(int *)value != 0 : *(cuuint64_t *)value;
    /* A high-water mark can only be reset. */
    if (is_current_size(attribute) || (attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && given))
        return CUDA_ERROR_INVALID_VALUE;
    pool->attributes[attribute] = given;
    return CUDA_SUCCESS;
}

/* Nothing is cached, so there is never anything to release. */
CUresult on_cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes_to_keep)
{
    (void)bytes_to_keep;
    return object_is(pool, OBJECT_POOL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool take_access_of(struct region *region, const void *data)
{
    const struct CUmemPoolHandle_st *pool = data;

    if (region->pool_id == pool->object.id)
        region->devices = pool->devices;
    return false;
}

CUresult on_cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
    if (!object_is(pool, OBJECT_POOL))
        return CUDA_ERROR_INVALID_VALUE;

    unsigned devices = pool->devices;
    TRY(devices_apply_access(&devices, access, count));
    if (!(devices >> pool->device & 1))
        return CUDA_ERROR_INVALID_DEVICE;
    pool->devices = devices;
    regions_visit(take_access_of, pool);
    return CUDA_SUCCESS;
}

CUresult on_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    TRY(device_check_location(location));
    if (!flags || !object_is(pool, OBJECT_POOL))
        return CUDA_ERROR_INVALID_VALUE;
    *flags = pool->devices >> location->id & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                               : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}
