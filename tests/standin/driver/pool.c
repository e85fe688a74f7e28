#include "pool.h"

#include "context.h"
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "region.h"
#include "stream.h"

/* NULL if the memory is gone. */
static struct region *region_of(const struct pool_use *use)
{
    struct region *region = region_find(use->base);

    return region && region->id == use->region_id ? region : NULL;
}

static struct region *pool_region_at(CUdeviceptr base)
{
    struct region *region = region_find(base);

    return region && region->kind == REGION_POOL && region->base == base ? region : NULL;
}

static struct operation *operation_on(const struct region *region, CUgraphNodeType type)
{
    struct operation *operation = operation_create(type, NULL);

    operation->pool = (struct pool_use){region->base, region->size, region->id, region->device};
    return operation;
}

/* Without a pool it is graph memory. */
static CUresult create_allocation(size_t size, CUmemoryPool pool, CUdevice device, unsigned devices,
                                  struct operation **out)
{
    if (!size)
        return CUDA_ERROR_INVALID_VALUE;

    const struct region *region =
        region_allocate((struct region){.kind = REGION_POOL,
                                        .size = size,
                                        .device = device,
                                        .devices = devices,
                                        .pool = pool,
                                        .pool_id = pool ? pool->object.id : 0,
                                        .graph_owned = !pool});
    if (!region)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *out = operation_on(region, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    return CUDA_SUCCESS;
}

CUresult pool_allocation_node(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *params, struct operation **out)
{
    CUdevice device = params->poolProps.location.id;
    unsigned peers = 0;

    TRY(pool_check_properties(&params->poolProps));
    TRY(devices_apply_access(&peers, params->accessDescs, params->accessDescCount));
    return create_allocation(params->bytesize, NULL, device, peers | 1U << device, out);
}

CUresult pool_free_node(CUdeviceptr base, struct operation **out)
{
    const struct region *region = pool_region_at(base);

    if (!region || !region->graph_owned)
        return CUDA_ERROR_INVALID_VALUE;
    *out = operation_on(region, CU_GRAPH_NODE_TYPE_MEM_FREE);
    return CUDA_SUCCESS;
}

bool pool_is_outstanding(const struct pool_use *use)
{
    const struct region *region = region_of(use);

    return region && region->outstanding;
}

static void set_outstanding(struct region *region, bool outstanding)
{
    CUmemoryPool pool = region->pool;

    region->outstanding = outstanding;
    if (object_survives(pool, region->pool_id))
        pool_set_usage(pool, outstanding ? pool->used_bytes + region->size
                                         : pool->used_bytes - region->size);
}

void pool_note_queued(const struct operation *operation)
{
    struct region *region = region_of(&operation->pool);

    if (region)
        set_outstanding(region, operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC);
}

static void take_away(struct region *region)
{
    region->accessible = false;
    if (!region->graph_owned)
        region_destroy(region);
}

void pool_run(const struct operation *operation)
{
    struct region *region = region_of(&operation->pool);

    if (!region)
        return;
    if (operation->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        region->accessible = true;
    else
        take_away(region);
}

CUresult pool_free_now(CUdeviceptr base)
{
    struct region *region = pool_region_at(base);

    if (!region || !region->outstanding)
        return CUDA_ERROR_INVALID_VALUE;
    set_outstanding(region, false);
    take_away(region);
    return CUDA_SUCCESS;
}

void pool_disown(const struct pool_use *use)
{
    struct region *region = region_of(use);

    if (!region || !region->graph_owned)
        return;
    region->graph_owned = false;
    if (!region->outstanding && !region->accessible)
        region_destroy(region);
}

CUresult on_cuMemAllocFromPoolAsync(CUdeviceptr *out, size_t size, CUmemoryPool pool,
                                    CUstream stream)
{
    struct operation *operation;

    TRY(stream_resolve_for_work(&stream));
    if (!out || !object_is(pool, OBJECT_POOL))
        return CUDA_ERROR_INVALID_VALUE;
    *out = 0;
    if (!size)
        return CUDA_SUCCESS;
    TRY(create_allocation(size, stream->capture ? NULL : pool, pool->device, pool->devices,
                          &operation));
    *out = operation->pool.base;
    if (!stream->capture)
        pool_note_queued(operation);
    return stream_submit(stream, operation);
}

CUresult on_cuMemAllocAsync(CUdeviceptr *out, size_t size, CUstream stream)
{
    TRY(stream_resolve(&stream));
    return on_cuMemAllocFromPoolAsync(out, size, pool_current(stream->context->device), stream);
}

CUresult on_cuMemFreeAsync(CUdeviceptr base, CUstream stream)
{
    struct operation *operation;

    TRY(stream_resolve_for_work(&stream));
    if (!base)
        return CUDA_SUCCESS;
    if (stream->capture) {
        TRY(pool_free_node(base, &operation));
        return stream_submit(stream, operation);
    }

    const struct region *region = region_find(base);
    if (region && region->kind == REGION_DEVICE && region->base == base)
        unimplemented("freeing memory from cuMemAlloc");
    region = pool_region_at(base);
    if (!region || !region->outstanding)
        return CUDA_ERROR_INVALID_VALUE;
    operation = operation_on(region, CU_GRAPH_NODE_TYPE_MEM_FREE);
    pool_note_queued(operation);
    return stream_submit(stream, operation);
}
