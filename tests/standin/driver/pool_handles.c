/* Memory pools and their attributes. */
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "pool.h"

static CUmemoryPool pool_create(void)
{
    CUmemoryPool pool = object_create(OBJECT_POOL, sizeof(*pool));

    pool->attributes[CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] = 1;
    return pool;
}

CUmemoryPool pool_default(void)
{
    static CUmemoryPool pool;

    if (!pool)
        pool = pool_create();
    return pool;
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
    *out = pool_default();
    return CUDA_SUCCESS;
}

CUresult on_cuDeviceGetMemPool(CUmemoryPool *out, CUdevice device)
{
    return on_cuDeviceGetDefaultMemPool(out, device);
}

CUresult on_cuMemPoolCreate(CUmemoryPool *out, const CUmemPoolProps *properties)
{
    TRY(pool_check_properties(properties));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = pool_create();
    return CUDA_SUCCESS;
}

CUresult on_cuMemPoolDestroy(CUmemoryPool pool)
{
    if (!object_is(pool, OBJECT_POOL) || pool == pool_default())
        return CUDA_ERROR_INVALID_VALUE;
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
