/* Memory that several processes share: it moves into a file, which each of them maps. */
#include "context.h"
#include "device.h"
#include "handlers.h"
#include "region.h"
#include "scheduler.h"
#include "vmm.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The content of a CUipcMemHandle. The inode tells the file from a later one with its number. */
struct export
{
    pid_t process;
    int file;
    uint64_t inode;
};

static uint64_t inode_of(int file)
{
    struct stat status;

    return fstat(file, &status) == 0 ? status.st_ino : 0;
}

static int reopen(pid_t process, int file)
{
    char path[64];

    (void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)process, file);
    return open(path, O_RDWR | O_CLOEXEC);
}

/* Where the owner's device is hidden from this process, the memory counts as on `fallback`. */
static CUdevice visible_device(int slot, CUdevice fallback)
{
    return device_in_slot(slot) == CU_DEVICE_INVALID ? fallback : device_in_slot(slot);
}

CUresult on_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    scheduler_pause();

    /* An inner address gives the handle of the whole allocation, which opens at its base. */
    const struct region *region = region_find(address);
    if (!handle || !region || region->kind != REGION_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    if (!backing_share(region->backing, device_slot(region->device)))
        return CUDA_ERROR_MAP_FAILED;

    const struct export export = {getpid(), region->backing->file, inode_of(region->backing->file)};
    memset(handle, 0, sizeof(*handle));
    memcpy(handle, &export, sizeof(export));
    return CUDA_SUCCESS;
}

static bool is_import_on_this_device(struct region *region, const void *export)
{
    return region->kind == REGION_IMPORTED &&
           region->export_id == ((const struct export *)export)->inode &&
           region->context->device == context_current()->device;
}

static CUresult import(const struct export *export, struct region **out)
{
    int file = reopen(export->process, export->file);
    int slot;

    if (file < 0)
        return CUDA_ERROR_INVALID_HANDLE;

    struct backing *backing = inode_of(file) == export->inode ? backing_import(file, &slot) : NULL;
    close(file);
    if (!backing)
        return CUDA_ERROR_INVALID_HANDLE;
    *out =
        region_allocate((struct region){.kind = REGION_IMPORTED,
                                        .size = backing->size,
                                        .backing = backing,
                                        .context = context_current(),
                                        .device = visible_device(slot, context_current()->device),
                                        .export_id = export->inode,
                                        .accessible = true});
    return *out ? CUDA_SUCCESS : CUDA_ERROR_MAP_FAILED;
}

CUresult on_cuIpcOpenMemHandle_v2(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    struct export export;

    memcpy(&export, &handle, sizeof(export));
    if (!out || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;

    struct region *region = regions_visit(is_import_on_this_device, &export);
    if (export.process == getpid() || (region && region->context != context_current()))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!region)
        TRY(import(&export, &region));
    region->opens++;
    *out = region->base;
    return CUDA_SUCCESS;
}

CUresult on_cuIpcOpenMemHandle(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    return on_cuIpcOpenMemHandle_v2(out, handle, flags);
}

/* It does not wait, so queued work that needs the range will fault. */
CUresult on_cuIpcCloseMemHandle(CUdeviceptr base)
{
    struct region *region = region_find(base);

    if (!region || region->kind != REGION_IMPORTED || region->base != base)
        return CUDA_ERROR_INVALID_VALUE;
    if (--region->opens == 0)
        region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult on_cuMemExportToShareableHandle(void *out, CUmemGenericAllocationHandle handle,
                                         CUmemAllocationHandleType type, unsigned long long flags)
{
    scheduler_pause();

    const struct physical_memory *memory = physical_memory_find(handle);
    if (!out || !memory || flags || !(memory->properties.requestedHandleTypes & type))
        return CUDA_ERROR_INVALID_VALUE;
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!backing_share(memory->backing, device_slot(memory->properties.location.id)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *(int *)out = reopen(getpid(), memory->backing->file);
    return *(int *)out < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

CUresult on_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *out, void *given,
                                           CUmemAllocationHandleType type)
{
    int slot;

    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_NOT_SUPPORTED;

    struct backing *backing = out ? backing_import((int)(intptr_t)given, &slot) : NULL;
    if (!backing)
        return CUDA_ERROR_INVALID_VALUE;

    const CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = type,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, visible_device(slot, 0)}};
    *out = physical_memory_create(backing, &properties);
    return CUDA_SUCCESS;
}
