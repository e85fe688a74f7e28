#include "managed.h"

#include "device.h"
#include "handlers.h"
#include "settings.h"
#include "stream.h"

struct attach {
    uint64_t base;
    uint64_t region_id;
    uint64_t attachment;
};

void managed_attach_by_default(struct region *region)
{
    region->attachment = region->flags == CU_MEM_ATTACH_HOST ? ATTACHED_TO_HOST : ATTACHED_GLOBALLY;
}

static void call_in_order(CUstream stream, task_sequel call, void *subject)
{
    struct task *task = task_create(NULL);

    task_set_sequel(task, call, subject);
    stream_enqueue(stream, task);
}

static bool detach(struct region *region, const void *stream_id)
{
    if (region->attachment == (uintptr_t)stream_id)
        managed_attach_by_default(region);
    return false;
}

static struct task *detach_all(void *stream_id, unsigned turn)
{
    (void)turn;
    regions_visit(detach, stream_id);
    return NULL;
}

void managed_drop_stream(CUstream stream)
{
    if (stream->has_attached_memory)
        call_in_order(stream, detach_all, as_pointer(stream->object.id));
}

static struct task *run_attach(void *subject, unsigned turn)
{
    struct attach *attach = subject;
    struct region *region = region_find(attach->base);

    (void)turn;
    if (region && region->id == attach->region_id)
        region->attachment = attach->attachment;
    free(attach);
    return NULL;
}

static CUresult check_range(CUdeviceptr address, size_t size)
{
    return regions_cover(address, size) && region_find(address)->kind == REGION_MANAGED
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult on_cuStreamAttachMemAsync(CUstream stream, CUdeviceptr base, size_t size, unsigned flags)
{
    TRY(stream_resolve_uncaptured(&stream));
    TRY(check_range(base, size));

    const struct region *region = region_find(base);
    struct attach attach = {base, region->id, ATTACHED_GLOBALLY};
    if (base != region->base || (size && size != region->size))
        return CUDA_ERROR_INVALID_VALUE;
    if (flags == CU_MEM_ATTACH_HOST)
        attach.attachment = ATTACHED_TO_HOST;
    else if (flags == CU_MEM_ATTACH_SINGLE && !stream_is_legacy(stream))
        attach.attachment = stream->object.id;
    else if (flags != CU_MEM_ATTACH_GLOBAL)
        return CUDA_ERROR_INVALID_VALUE;
    stream->has_attached_memory = true;
    call_in_order(stream, run_attach, memcpy(allocate(sizeof(attach)), &attach, sizeof(attach)));
    return CUDA_SUCCESS;
}

static CUresult check_destination(CUmemLocation location)
{
    if (location.type == CU_MEM_LOCATION_TYPE_HOST)
        return CUDA_SUCCESS;
    return device_check_location(&location);
}

static CUmemLocation location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST}
                                   : (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device};
}

/* Managed memory never moves here, so a prefetch is only a point in the stream. */
CUresult on_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                                  unsigned flags, CUstream stream)
{
    TRY(stream_resolve_uncaptured(&stream));
    TRY(check_range(address, size));
    TRY(check_destination(location));
    if (!settings()->concurrent_managed_access)
        return CUDA_ERROR_INVALID_DEVICE;
    if (flags || !size)
        return CUDA_ERROR_INVALID_VALUE;
    stream_enqueue(stream, task_create(NULL));
    return CUDA_SUCCESS;
}

CUresult on_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream)
{
    return on_cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}
