/* shim/handlers/virtual_memory.c: memory that the program maps for itself. A mapping cannot be read
 * until access is granted, so that and not cuMemMap is where it enters the table. */
#include <stdlib.h>

#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/share.h"

enum backing_kind {
    BACKING_OWN,
    BACKING_EXPORTED,
    BACKING_IMPORTED,
    BACKING_MULTICAST, /* only multimem instructions may touch it */
};

/* What is behind a handle, or behind a mapping, which may outlive the handle. */
struct backing {
    struct range range;
    CUmemGenericAllocationHandle handle;
    enum backing_kind kind;
    uint64_t share;
    bool leaving; /* it is being unmapped */
};

/* These need the recorder's lock. A handle that is not listed is of the program's own memory. */
static struct range_map handles;
static struct range_map mappings;

static void put_backing(struct range_map *map, struct backing backing)
{
    struct backing *copy = malloc(sizeof *copy);

    if (copy)
        *copy = backing;
    recorder_lock();
    if (!copy || !range_map_put(map, copy))
        recorder_stop(OUT_OF_MEMORY);
    recorder_unlock();
}

/* The lowest in [begin, end). */
static bool find_backing(const struct range_map *map, uint64_t begin, uint64_t end,
                         struct backing *found)
{
    recorder_lock();
    const struct backing *backing = range_map_first(map, begin, end);
    if (backing)
        *found = *backing;
    recorder_unlock();
    return backing != NULL;
}

static struct backing backing_of(CUmemGenericAllocationHandle handle)
{
    struct backing backing = {{handle, 1}, handle, BACKING_OWN, 0, false};

    find_backing(&handles, handle, handle + 1, &backing);
    return backing;
}

static void note_handle(CUmemGenericAllocationHandle handle, enum backing_kind kind, uint64_t share)
{
    put_backing(&handles, (struct backing){{handle, 1}, handle, kind, share, false});
}

/* It may have the handle of one that was released. */
CUresult on_cuMemCreate(const struct call *call, CUmemGenericAllocationHandle *handle, size_t size,
                        const CUmemAllocationProp *properties, unsigned long long flags)
{
    CUresult result = REAL(call, cuMemCreate)(handle, size, properties, flags);

    if (result == CUDA_SUCCESS) {
        recorder_lock();
        free(range_map_take(&handles, *handle, 1));
        recorder_unlock();
    }
    return result;
}

CUresult on_cuMulticastCreate(const struct call *call, CUmemGenericAllocationHandle *handle,
                              const CUmulticastObjectProp *properties)
{
    CUresult result = REAL(call, cuMulticastCreate)(handle, properties);

    if (result == CUDA_SUCCESS)
        note_handle(*handle, BACKING_MULTICAST, 0);
    return result;
}

/* This is where an imported handle shows that it is one. It cannot be mapped before. */
CUresult on_cuMulticastAddDevice(const struct call *call, CUmemGenericAllocationHandle handle,
                                 CUdevice device)
{
    CUresult result = REAL(call, cuMulticastAddDevice)(handle, device);

    if (result == CUDA_SUCCESS)
        note_handle(handle, BACKING_MULTICAST, 0);
    return result;
}

static bool is_mapped(const struct memory *memory, const void *unused)
{
    (void)unused;
    return memory->kind == MEMORY_MAPPED;
}

static void export_mappings(CUmemGenericAllocationHandle handle, uint64_t share)
{
    for (struct backing mapping = {0};
         find_backing(&mappings, range_end(mapping.range), UINT64_MAX, &mapping);) {
        if (mapping.handle != handle || mapping.kind > BACKING_EXPORTED)
            continue;
        mapping.kind = BACKING_EXPORTED;
        mapping.share = share;
        put_backing(&mappings, mapping);
        lifetime_export(mapping.range, share);
    }
}

CUresult on_cuMemExportToShareableHandle(const struct call *call, void *shareable,
                                         CUmemGenericAllocationHandle handle,
                                         CUmemAllocationHandleType type, unsigned long long flags)
{
    CUresult result = REAL(call, cuMemExportToShareableHandle)(shareable, handle, type, flags);
    uint64_t share = 0;

    if (result != CUDA_SUCCESS || backing_of(handle).kind > BACKING_EXPORTED)
        return result;
    if (type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        share = share_name_descriptor(*(const int *)shareable);
    else if (type == CU_MEM_HANDLE_TYPE_FABRIC)
        share = share_of_bytes(shareable, sizeof(CUmemFabricHandle));
    note_handle(handle, BACKING_EXPORTED, share);
    export_mappings(handle, share);
    return result;
}

CUresult on_cuMemImportFromShareableHandle(const struct call *call,
                                           CUmemGenericAllocationHandle *handle, void *shareable,
                                           CUmemAllocationHandleType type)
{
    CUresult result = REAL(call, cuMemImportFromShareableHandle)(handle, shareable, type);
    uint64_t share = 0;

    if (result != CUDA_SUCCESS)
        return result;
    if (type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        share = share_of_descriptor((int)(intptr_t)shareable);
    else if (type == CU_MEM_HANDLE_TYPE_FABRIC)
        share = share_of_bytes(shareable, sizeof(CUmemFabricHandle));
    note_handle(*handle, BACKING_IMPORTED, share);
    return result;
}

CUresult on_cuMemMap(const struct call *call, CUdeviceptr address, size_t size, size_t offset,
                     CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    CUresult result = REAL(call, cuMemMap)(address, size, offset, handle, flags);

    if (result != CUDA_SUCCESS || !size)
        return result;
    struct backing mapping = backing_of(handle);

    mapping.range = (struct range){address, size};
    put_backing(&mappings, mapping);
    if (mapping.kind == BACKING_EXPORTED)
        lifetime_export(mapping.range, mapping.share);
    return result;
}

enum unmap_stage { UNMAP_ASKED, UNMAP_DONE, UNMAP_REFUSED };

static void note_unmap(struct range range, enum unmap_stage stage)
{
    uint64_t at = range.base;

    recorder_lock();
    for (struct backing *mapping; (mapping = range_map_first(&mappings, at, range_end(range)));) {
        at = range_end(mapping->range);
        /* One that is not leaving is new: another thread mapped it in between. */
        if (stage == UNMAP_DONE && mapping->leaving)
            free(range_map_take(&mappings, mapping->range.base, 1));
        else
            mapping->leaving = stage == UNMAP_ASKED;
    }
    recorder_unlock();
}

CUresult on_cuMemUnmap(const struct call *call, CUdeviceptr address, size_t size)
{
    struct range range = {address, size};

    note_unmap(range, UNMAP_ASKED);
    lifetime_begin_release(range, NULL);
    CUresult result = REAL(call, cuMemUnmap)(address, size);

    note_unmap(range, result == CUDA_SUCCESS ? UNMAP_DONE : UNMAP_REFUSED);
    return lifetime_end_release(range, result);
}

/* The first stretch of [begin, end) that is all alike. Own mappings run on into each other. */
static struct backing first_stretch(uint64_t begin, uint64_t end)
{
    struct backing mapping = {.range = {begin, 0}};

    while (find_backing(&mappings, range_end(mapping.range), end, &mapping)) {
        if (mapping.kind == BACKING_OWN)
            continue;
        if (mapping.range.base > begin)
            return (struct backing){.range = {begin, mapping.range.base - begin}};
        mapping.range = (struct range){begin, smaller(range_end(mapping.range), end) - begin};
        return mapping;
    }
    return (struct backing){.range = {begin, end - begin}};
}

static void add_newly_readable(uint64_t begin, uint64_t end, uint64_t devices)
{
    while (begin < end) {
        struct backing stretch = first_stretch(begin, end);
        struct memory memory = memory_of_kind(stretch.range, MEMORY_MAPPED, (struct place){0});

        memory.devices = devices;
        memory.imported = stretch.kind == BACKING_IMPORTED;
        memory.shared = stretch.kind != BACKING_OWN;
        memory.share = stretch.share;
        if (stretch.kind != BACKING_MULTICAST)
            lifetime_begin_as(&memory);
        begin = range_end(stretch.range);
    }
}

static void grant(struct range range, uint64_t devices)
{
    struct memory known = {.range = {range.base, 0}};
    uint64_t end = range_end(range);

    for (uint64_t at = range.base; at < end; at = range_end(known.range)) {
        if (!lifetime_next((struct memory_filter){is_mapped, NULL}, &known))
            known.range = (struct range){end, 0};
        add_newly_readable(at, smaller(known.range.base, end), devices);
    }
    lifetime_grant(range, devices);
}

CUresult on_cuMemSetAccess(const struct call *call, CUdeviceptr address, size_t size,
                           const CUmemAccessDesc *grants, size_t count)
{
    struct range range = {address, size};
    struct access_change change = access_change_of(grants, count);

    lifetime_begin_revoke(range, change.revoked, NULL);
    CUresult result = REAL(call, cuMemSetAccess)(address, size, grants, count);

    lifetime_end_revoke(range, change.revoked, result);
    if (result == CUDA_SUCCESS && change.granted)
        grant(range, change.granted);
    return result;
}
