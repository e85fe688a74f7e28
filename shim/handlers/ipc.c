/* shim/handlers/ipc.c: allocations that one process exports and another opens. */
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/share.h"

/* The handle is of the whole allocation, wherever in it the address lies. */
CUresult on_cuIpcGetMemHandle(const struct call *call, CUipcMemHandle *handle, CUdeviceptr address)
{
    CUresult result = REAL(call, cuIpcGetMemHandle)(handle, address);
    struct memory memory;

    if (result != CUDA_SUCCESS)
        return result;
    uint64_t share = share_of_bytes(handle, sizeof *handle);

    recorder_lock();
    bool is_news = memory_find(address, &memory) && memory.share != share;
    recorder_unlock();
    if (is_news)
        lifetime_export(memory.range, share);
    return result;
}

/* The driver counts the opens of one handle. Returns whether the memory stays open. */
static bool count_open(CUdeviceptr address, int change)
{
    recorder_lock();
    bool stays = memory_count_open(address, change);
    recorder_unlock();
    return stays;
}

CUresult on_cuIpcOpenMemHandle_v2(const struct call *call, CUdeviceptr *address,
                                  CUipcMemHandle handle, unsigned flags)
{
    CUresult result = REAL(call, cuIpcOpenMemHandle_v2)(address, handle, flags);
    CUdeviceptr base;
    size_t size;
    struct place place;

    if (result != CUDA_SUCCESS || count_open(*address, 1) || !lifetime_find_place(*address, &place))
        return result;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult asked = driver.cuMemGetAddressRange_v2(&base, &size, *address);

    capture_mode_restore(mode);
    if (!recorder_check(asked, "find the size of another process's memory"))
        return result;
    struct range range = {*address, base + size - *address};
    struct memory memory = memory_of_kind(range, MEMORY_DEVICE, place);

    memory.readers = READ_BY_OWNER;
    memory.imported = memory.shared = true;
    memory.share = share_of_bytes(&handle, sizeof handle);
    lifetime_begin_as(&memory);
    return result;
}

CUresult on_cuIpcCloseMemHandle(const struct call *call, CUdeviceptr address)
{
    bool stays = count_open(address, -1);
    struct range range = stays ? (struct range){address, 0} : lifetime_begin_free(address, NULL);
    CUresult result = REAL(call, cuIpcCloseMemHandle)(address);

    if (stays && result != CUDA_SUCCESS)
        count_open(address, 1);
    return lifetime_end_release(range, result);
}
