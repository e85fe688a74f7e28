/* shim/handlers/contexts.c: what contexts can read of each other's, and the end of a context, which
 * takes its memory and our kernels along. */
#include <stdlib.h>

#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/lifetimes.h"
#include "shim/reach.h"
#include "shim/recorder.h"

enum { MAX_DEVICES = 256 };

/* A context that has faulted can no longer be asked for, so it is noted when it is handed out. */
static _Atomic(CUcontext) primary_contexts[MAX_DEVICES];

/* No more than the driver's counts, since the runtime may retain one unseen. */
static atomic_int primary_holds[MAX_DEVICES];

struct green_context {
    struct range handle;
    CUdevice device;
    CUcontext context; /* NULL until the program asks for it */
};

static struct range_map green_contexts; /* needs the recorder's lock */

static bool is_listed(CUdevice device)
{
    return device >= 0 && device < MAX_DEVICES;
}

CUresult on_cuDevicePrimaryCtxRetain(const struct call *call, CUcontext *context, CUdevice device)
{
    CUresult result = REAL(call, cuDevicePrimaryCtxRetain)(context, device);

    if (result == CUDA_SUCCESS && is_listed(device)) {
        primary_contexts[device] = *context;
        primary_holds[device]++;
    }
    return result;
}

static bool is_read_by_others(const struct memory *memory, const void *owner)
{
    return memory->owner == owner && memory->read_by_others;
}

static void wait_for_other_readers(CUcontext owner)
{
    struct memory_filter filter = {is_read_by_others, owner};

    for (struct memory memory = {0}; lifetime_next(filter, &memory);)
        recorder_wait_for_probes(memory.range, NULL, false);
}

/* Before a call that may end the context. Its own probes end with it, but other contexts' do not.
 */
static void begin_closing(CUcontext context)
{
    if (!context)
        return;
    recorder_lock();
    reach_set_closing(context, true);
    memory_note_lost_reach();
    recorder_unlock();
    wait_for_other_readers(context);
}

static void end_closing(CUcontext context, bool ended)
{
    if (!context)
        return;
    if (ended)
        context_forget(context);
    recorder_lock();
    reach_set_closing(context, false);
    recorder_unlock();
}

static CUresult ask_if_active(CUdevice device, int *active)
{
    unsigned flags;

    return driver.cuDevicePrimaryCtxGetState(device, &flags, active);
}

/* The runtime need not get its context through the public entry. Retaining one that is already
 * active creates nothing. */
static CUresult find_primary_context(CUdevice device, CUcontext *context)
{
    int active = 0;

    *context = is_listed(device) ? primary_contexts[device] : NULL;
    CUresult result = *context ? CUDA_SUCCESS : ask_if_active(device, &active);

    if (result == CUDA_SUCCESS && active)
        result = driver.cuDevicePrimaryCtxRetain(context, device);
    if (result == CUDA_SUCCESS && active)
        result = driver.cuDevicePrimaryCtxRelease_v2(device);
    return result;
}

/* A call that may end a device's primary context. */
struct primary_ending {
    CUdevice device;
    CUcontext context; /* NULL if it is not active, or is sure to stay so */
    CUresult asked;
};

static struct primary_ending begin_primary_ending(CUdevice device, bool may_end)
{
    struct primary_ending ending = {device, NULL, CUDA_SUCCESS};

    if (may_end)
        ending.asked = find_primary_context(device, &ending.context);
    begin_closing(ending.context);
    return ending;
}

static CUresult end_primary_ending(struct primary_ending ending, bool is_reset, CUresult result)
{
    int active = 0;

    if (result == CUDA_SUCCESS && ending.context && ending.asked == CUDA_SUCCESS && !is_reset)
        ending.asked = ask_if_active(ending.device, &active);
    end_closing(ending.context,
                result == CUDA_SUCCESS &&
                    recorder_check(ending.asked, "tell whether a context has ended") && !active);
    return result;
}

CUresult on_cuDevicePrimaryCtxRelease_v2(const struct call *call, CUdevice device)
{
    /* Counted first, so that of two threads' releases at least one is taken for the last. */
    bool is_last = !is_listed(device) || --primary_holds[device] <= 0;
    struct primary_ending ending = begin_primary_ending(device, is_last);

    return end_primary_ending(ending, false, REAL(call, cuDevicePrimaryCtxRelease_v2)(device));
}

CUresult on_cuDevicePrimaryCtxReset_v2(const struct call *call, CUdevice device)
{
    struct primary_ending ending = begin_primary_ending(device, true);

    /* The driver's count may or may not survive. */
    if (is_listed(device))
        primary_holds[device] = 0;
    return end_primary_ending(ending, true, REAL(call, cuDevicePrimaryCtxReset_v2)(device));
}

CUresult on_cuCtxDestroy_v2(const struct call *call, CUcontext context)
{
    begin_closing(context);
    CUresult result = REAL(call, cuCtxDestroy_v2)(context);

    end_closing(context, result == CUDA_SUCCESS);
    return result;
}

/* The context must be the thread's own, and still is afterwards unless this was its last user. */
CUresult on_cuCtxDetach(const struct call *call, CUcontext context)
{
    struct place place;

    begin_closing(context);
    CUresult result = REAL(call, cuCtxDetach)(context);

    end_closing(context,
                result == CUDA_SUCCESS && !(place_of_thread(&place) && place.context == context));
    return result;
}

CUresult on_cuGreenCtxCreate(const struct call *call, CUgreenCtx *handle,
                             CUdevResourceDesc resources, CUdevice device, unsigned flags)
{
    CUresult result = REAL(call, cuGreenCtxCreate)(handle, resources, device, flags);
    struct green_context *green = result == CUDA_SUCCESS ? malloc(sizeof *green) : NULL;

    if (green)
        *green = (struct green_context){handle_range(*handle), device, NULL};
    recorder_lock();
    if (result == CUDA_SUCCESS && !(green && range_map_put(&green_contexts, green)))
        recorder_stop(OUT_OF_MEMORY);
    recorder_unlock();
    return result;
}

static struct green_context find_green(CUgreenCtx handle)
{
    recorder_lock();
    const struct green_context *found = range_map_find(&green_contexts, (uintptr_t)handle, 1);
    struct green_context green = found ? *found : (struct green_context){0};
    recorder_unlock();
    return green;
}

CUresult on_cuCtxFromGreenCtx(const struct call *call, CUcontext *context, CUgreenCtx handle)
{
    CUresult result = REAL(call, cuCtxFromGreenCtx)(context, handle);
    struct green_context green = find_green(handle);
    CUcontext primary;

    if (result != CUDA_SUCCESS || !green.handle.size ||
        !recorder_check(find_primary_context(green.device, &primary),
                        "find a green context's primary one"))
        return result;
    recorder_lock();
    struct green_context *listed = range_map_find(&green_contexts, (uintptr_t)handle, 1);
    if (listed) {
        listed->context = *context;
        reach_set_primary(*context, primary);
    }
    recorder_unlock();
    return result;
}

/* It also releases the primary context. */
CUresult on_cuGreenCtxDestroy(const struct call *call, CUgreenCtx handle)
{
    struct green_context green = find_green(handle);

    if (!green.handle.size)
        return REAL(call, cuGreenCtxDestroy)(handle);
    struct primary_ending ending = begin_primary_ending(
        green.device, !is_listed(green.device) || primary_holds[green.device] <= 0);
    CUresult result = REAL(call, cuGreenCtxDestroy)(handle);

    /* Its entry stays until the driver gives the handle out again. */
    if (result == CUDA_SUCCESS && green.context)
        context_forget(green.context);
    return end_primary_ending(ending, false, result);
}

static CUcontext current_context(void)
{
    CUcontext context = NULL;

    recorder_check(driver.cuCtxGetCurrent(&context), "name the thread's context");
    return context;
}

CUresult on_cuCtxEnablePeerAccess(const struct call *call, CUcontext peer, unsigned flags)
{
    CUresult result = REAL(call, cuCtxEnablePeerAccess)(peer, flags);
    bool enabled = result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    CUcontext reader = enabled ? current_context() : NULL;

    recorder_lock();
    if (reader && peer)
        reach_set_peer(reader, peer, true);
    recorder_unlock();
    return result;
}

CUresult on_cuCtxDisablePeerAccess(const struct call *call, CUcontext peer)
{
    CUcontext reader = NULL;
    CUresult asked = driver.cuCtxGetCurrent(&reader);

    recorder_lock();
    CUcontext owner = reach_owner(peer);
    bool was_enabled = reader && peer && reach_set_peer(reader, peer, false);
    memory_note_lost_reach();
    recorder_unlock();
    if (was_enabled || asked != CUDA_SUCCESS)
        wait_for_other_readers(owner);
    CUresult result = REAL(call, cuCtxDisablePeerAccess)(peer);

    if (result == CUDA_SUCCESS)
        recorder_check(asked, "name the thread's context");
    recorder_lock();
    if (result != CUDA_SUCCESS && was_enabled)
        reach_set_peer(reader, peer, true);
    recorder_unlock();
    return result;
}
