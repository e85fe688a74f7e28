/* Device, managed, pinned and registered memory. */
#include "arena.h"
#include "context.h"
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "managed.h"
#include "pool.h"
#include "region.h"

enum { PITCH_ALIGNMENT = 512, PAGE_BYTES = 4096 };

CUresult on_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    if (free_bytes)
        *free_bytes = DEVICE_MEMORY_BYTES - backing_device_bytes_used(context_current()->device);
    if (total_bytes)
        *total_bytes = DEVICE_MEMORY_BYTES;
    return CUDA_SUCCESS;
}

static CUresult allocate_region(CUdeviceptr *out, enum region_kind kind, size_t size,
                                unsigned flags)
{
    if (!out || !size)
        return CUDA_ERROR_INVALID_VALUE;

    const struct region *region =
        region_allocate((struct region){.kind = kind,
                                        .size = size,
                                        .context = context_current(),
                                        .device = context_current()->device,
                                        .flags = flags,
                                        .accessible = true});
    if (!region)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *out = region->base;
    return CUDA_SUCCESS;
}

static struct region *region_starting_at(uint64_t base, enum region_kind kind)
{
    struct region *region = region_find(base);

    return region && region->base == base && region->kind == kind && !region->image ? region : NULL;
}

static CUresult synchronise_and_destroy(uint64_t base, enum region_kind kind)
{
    struct region *region = region_starting_at(base, kind);

    if (!region)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(context_synchronise(region->context));

    /* Another thread may have freed it during the wait. */
    region = region_starting_at(base, kind);
    if (!region)
        return CUDA_ERROR_INVALID_VALUE;
    if (region->twin)
        region_destroy(region->twin);
    region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult on_cuMemAlloc_v2(CUdeviceptr *out, size_t size)
{
    return allocate_region(out, REGION_DEVICE, size, 0);
}

CUresult on_cuMemAllocPitch_v2(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                               unsigned element_size)
{
    size_t size;

    if (!pitch || width > INT32_MAX ||
        (element_size != 4 && element_size != 8 && element_size != 16))
        return CUDA_ERROR_INVALID_VALUE;
    *pitch = round_up(width, PITCH_ALIGNMENT);
    if (__builtin_mul_overflow(*pitch, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return on_cuMemAlloc_v2(out, size);
}

CUresult on_cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(allocate_region(out, REGION_MANAGED, size, flags));
    managed_attach_by_default(region_find(*out));
    return CUDA_SUCCESS;
}

CUresult on_cuMemFree_v2(CUdeviceptr base)
{
    if (!base)
        return CUDA_SUCCESS;
    if (region_starting_at(base, REGION_POOL))
        return pool_free_now(base);
    if (region_starting_at(base, REGION_MANAGED))
        return synchronise_and_destroy(base, REGION_MANAGED);
    return synchronise_and_destroy(base, REGION_DEVICE);
}

/* Destroys the region if there is no room. */
static CUresult add_alias(struct region *region)
{
    /* The alias keeps the offset in the page, and so the alignment of every byte. */
    uint64_t offset = region->base % PAGE_BYTES;
    uint64_t page = arena_claim(offset + region->size, PAGE_BYTES, false);
    struct region alias = *region;

    if (!page) {
        region_destroy(region);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    alias.kind = REGION_ALIAS;
    alias.base = page + offset;
    alias.backing = NULL;
    alias.twin = region;
    region->twin = region_insert(&alias);
    return CUDA_SUCCESS;
}

CUresult on_cuMemHostAlloc(void **out, size_t size, unsigned flags)
{
    const unsigned known_flags =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    CUdeviceptr base = 0;

    if (!out || (flags & ~known_flags))
        return CUDA_ERROR_INVALID_VALUE;
    if (size)
        TRY(allocate_region(&base, REGION_PINNED, size, flags));
    if (size && (flags & CU_MEMHOSTALLOC_WRITECOMBINED))
        TRY(add_alias(region_find(base)));
    *out = as_pointer(base);
    return CUDA_SUCCESS;
}

CUresult on_cuMemAllocHost_v2(void **out, size_t size)
{
    return on_cuMemHostAlloc(out, size, 0);
}

CUresult on_cuMemFreeHost(void *host)
{
    return host ? synchronise_and_destroy((uintptr_t)host, REGION_PINNED) : CUDA_SUCCESS;
}

CUresult on_cuMemHostRegister_v2(void *host, size_t size, unsigned flags)
{
    const unsigned supported = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    const unsigned unsupported = CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;
    struct region view = {.kind = REGION_REGISTERED,
                          .base = (uintptr_t)host,
                          .size = size,
                          .host = host,
                          .context = context_current(),
                          .device = context_current()->device,
                          .flags = flags,
                          .accessible = true};

    if (!host || !size || size > UINT64_MAX - view.base || arena_contains(view.base) ||
        (flags & ~(supported | unsupported)))
        return CUDA_ERROR_INVALID_VALUE;
    if (flags & unsupported)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (regions_overlap(view.base, size))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    return add_alias(region_insert(&view));
}

CUresult on_cuMemHostUnregister(void *host)
{
    if (!region_starting_at((uintptr_t)host, REGION_REGISTERED))
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return synchronise_and_destroy((uintptr_t)host, REGION_REGISTERED);
}

static const struct region *page_locked_region(const void *host)
{
    const struct region *region = region_find((uintptr_t)host);

    return region && (region->kind == REGION_PINNED || region->kind == REGION_REGISTERED) ? region
                                                                                          : NULL;
}

CUresult on_cuMemHostGetDevicePointer_v2(CUdeviceptr *out, void *host, unsigned flags)
{
    if (!out || flags || !page_locked_region(host))
        return CUDA_ERROR_INVALID_VALUE;
    return on_cuPointerGetAttribute(out, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (uintptr_t)host);
}

CUresult on_cuMemHostGetFlags(unsigned *flags, void *host)
{
    const struct region *region = page_locked_region(host);

    if (!flags || !region)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = region->flags;
    return CUDA_SUCCESS;
}
