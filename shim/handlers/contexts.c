/* shim/handlers/contexts.c: the end of a context, which takes its memory and our kernels along. */
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/recorder.h"

enum { MAX_DEVICES = 256 };

/* A context that has faulted can no longer be asked for, so it is noted when it is handed out. */
static _Atomic(CUcontext) primary_contexts[MAX_DEVICES];

static bool is_listed(CUdevice device)
{
    return device >= 0 && device < MAX_DEVICES;
}

CUresult on_cuDevicePrimaryCtxRetain(const struct call *call, CUcontext *context, CUdevice device)
{
    CUresult result = REAL(call, cuDevicePrimaryCtxRetain)(context, device);

    if (result == CUDA_SUCCESS && is_listed(device))
        primary_contexts[device] = *context;
    return result;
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

static CUresult end_primary_context(const struct call *call, CUdevice device, bool is_reset)
{
    CUcontext context;
    CUresult asked = find_primary_context(device, &context);
    CUresult result = REAL(call, cuDevicePrimaryCtxReset_v2)(device);
    int active = 0;

    if (result != CUDA_SUCCESS)
        return result;
    if (asked == CUDA_SUCCESS && !is_reset)
        asked = ask_if_active(device, &active);
    if (recorder_check(asked, "tell whether a context has ended") && context && !active)
        context_forget(context);
    return result;
}

CUresult on_cuDevicePrimaryCtxRelease_v2(const struct call *call, CUdevice device)
{
    return end_primary_context(call, device, false);
}

CUresult on_cuDevicePrimaryCtxReset_v2(const struct call *call, CUdevice device)
{
    return end_primary_context(call, device, true);
}

CUresult on_cuCtxDestroy_v2(const struct call *call, CUcontext context)
{
    CUresult result = REAL(call, cuCtxDestroy_v2)(context);

    if (result == CUDA_SUCCESS)
        context_forget(context);
    return result;
}
