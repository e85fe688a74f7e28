#include "context.h"

#include "capture.h"
#include "counters.h"
#include "device.h"
#include "event.h"
#include "gate.h"
#include "handlers.h"
#include "module.h"
#include "region.h"
#include "scheduler.h"
#include "stream.h"

enum { CONTEXT_API_VERSION = 3020 };

static CUcontext primaries[MAX_DEVICES];
static unsigned primary_retains[MAX_DEVICES];

static _Thread_local CUcontext stack[64];
static _Thread_local size_t stack_depth;

CUcontext context_current(void)
{
    return stack_depth ? stack[stack_depth - 1] : NULL;
}

CUresult context_resolve(CUcontext handle, CUcontext *out)
{
    *out = handle ? handle : context_current();
    if (!object_is(*out, OBJECT_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    return (*out)->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

void context_order(CUcontext context, struct task *task)
{
    for (size_t i = 0; i < context->streams.count; i++)
        task_follow(task, context->streams.items[i]->tail);
}

void context_hold(CUcontext context, struct task *task)
{
    struct task *barrier = task_create(NULL);

    task_follow(barrier, context->barrier);
    task_follow(barrier, task);
    task_submit(barrier);
    task_release(context->barrier);
    context->barrier = barrier;
    for (size_t i = 0; i < context->streams.count; i++) {
        struct task *wait = task_create(NULL);

        task_follow(wait, barrier);
        stream_enqueue(context->streams.items[i], wait);
    }
}

CUresult context_drain(CUcontext context)
{
    struct task *all_done = task_create(NULL);

    context_order(context, all_done);
    return task_wait_for_earlier(all_done);
}

CUresult context_synchronise(CUcontext context)
{
    counters.synchronisations++;
    return context_drain(context);
}

static void activate(CUcontext context)
{
    context->object.id = object_next_id();
    context->active = true;
    context->attachments = 1;
    for (size_t i = 0; i < MAX_PEERS; i++)
        context->peer_ids[i] = 0;
    memset(context->limits, 0, sizeof(context->limits));
    context->limits[CU_LIMIT_STACK_SIZE] = KIB;
    context->limits[CU_LIMIT_PRINTF_FIFO_SIZE] = MIB;
    context->limits[CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * MIB;
    context->legacy_stream = stream_create(context, CU_STREAM_DEFAULT, 0);
}

static void deactivate(CUcontext context)
{
    if (!context->active)
        return;
    /* A sticky error does not keep a context alive. */
    (void)context_synchronise(context);
    context->active = false;
    task_assign(&context->barrier, NULL);
    while (context->streams.count)
        stream_free(context->streams.items[context->streams.count - 1]);
    while (context->events.count)
        event_destroy(context->events.items[context->events.count - 1]);
    while (context->modules.count)
        module_destroy(context->modules.items[context->modules.count - 1]);
    regions_destroy_owned_by(context);
}

static CUresult find_primary(CUdevice device)
{
    TRY(device_check(device));
    if (!primaries[device]) {
        primaries[device] = object_create(OBJECT_CONTEXT, sizeof(*primaries[device]));
        primaries[device]->device = device;
    }
    return CUDA_SUCCESS;
}

CUresult on_cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    TRY(find_primary(device));
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    if (!primaries[device]->active)
        activate(primaries[device]);
    primary_retains[device]++;
    *out = primaries[device];
    return CUDA_SUCCESS;
}

CUresult on_cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    TRY(find_primary(device));
    if (!primary_retains[device])
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary_retains[device] == 0)
        deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult on_cuDevicePrimaryCtxRelease(CUdevice device)
{
    return on_cuDevicePrimaryCtxRelease_v2(device);
}

CUresult on_cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    TRY(find_primary(device));
    deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult on_cuDevicePrimaryCtxReset(CUdevice device)
{
    return on_cuDevicePrimaryCtxReset_v2(device);
}

CUresult on_cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    TRY(find_primary(device));
    if (flags & ~(unsigned)CU_CTX_FLAGS_MASK)
        return CUDA_ERROR_INVALID_VALUE;
    primaries[device]->flags = flags;
    return CUDA_SUCCESS;
}

CUresult on_cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
{
    return on_cuDevicePrimaryCtxSetFlags_v2(device, flags);
}

CUresult on_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    TRY(find_primary(device));
    if (!flags || !active)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = primaries[device]->flags;
    *active = primaries[device]->active;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    TRY(device_check(device));
    if (!out || (flags & ~(unsigned)CU_CTX_FLAGS_MASK))
        return CUDA_ERROR_INVALID_VALUE;
    *out = object_create(OBJECT_CONTEXT, sizeof(**out));
    (*out)->device = device;
    (*out)->flags = flags;
    activate(*out);
    return on_cuCtxPushCurrent_v2(*out);
}

CUresult on_cuCtxCreate_v3(CUcontext *out, CUexecAffinityParam *affinity, int affinity_count,
                           unsigned flags, CUdevice device)
{
    if (affinity && affinity_count)
        return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    return on_cuCtxCreate_v2(out, flags, device);
}

CUresult on_cuCtxCreate_v4(CUcontext *out, CUctxCreateParams *params, unsigned flags,
                           CUdevice device)
{
    if (!params)
        return on_cuCtxCreate_v2(out, flags, device);
    if (params->cigParams)
        return CUDA_ERROR_NOT_SUPPORTED;
    return on_cuCtxCreate_v3(out, params->execAffinityParams, params->numExecAffinityParams, flags,
                             device);
}

CUresult on_cuCtxDestroy_v2(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    if (object_is(context, OBJECT_CONTEXT) && context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    TRY(context_resolve(context, &context));
    deactivate(context);
    if (context == context_current())
        stack_depth--;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxAttach(CUcontext *out, unsigned flags)
{
    if (!out || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *out = context_current();
    (*out)->attachments++;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxDetach(CUcontext context)
{
    if (!context || context != context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context->attachments == 1)
        return on_cuCtxDestroy_v2(context);
    context->attachments--;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxPushCurrent_v2(CUcontext context)
{
    if (!object_is(context, OBJECT_CONTEXT))
        return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
    if (stack_depth == COUNT_OF(stack))
        unimplemented("so deep a stack of contexts");
    stack[stack_depth++] = context;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxPopCurrent_v2(CUcontext *out)
{
    if (!stack_depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (out)
        *out = context_current();
    stack_depth--;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxSetCurrent(CUcontext context)
{
    if (context && !object_is(context, OBJECT_CONTEXT))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (stack_depth)
        stack_depth--;
    return context ? on_cuCtxPushCurrent_v2(context) : CUDA_SUCCESS;
}

CUresult on_cuCtxGetCurrent(CUcontext *out)
{
    if (!out)
        return CUDA_ERROR_INVALID_VALUE;
    *out = context_current();
    return CUDA_SUCCESS;
}

static CUresult resolve_for_query(CUcontext *context, const void *out)
{
    return out ? context_resolve(*context, context) : CUDA_ERROR_INVALID_VALUE;
}

CUresult on_cuCtxGetId(CUcontext context, unsigned long long *id)
{
    TRY(resolve_for_query(&context, id));
    *id = context->object.id;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    TRY(resolve_for_query(&context, device));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxGetDevice(CUdevice *device)
{
    return on_cuCtxGetDevice_v2(device, NULL);
}

CUresult on_cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    TRY(resolve_for_query(&context, version));
    *version = CONTEXT_API_VERSION;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxGetFlags(unsigned *flags)
{
    if (!flags)
        return CUDA_ERROR_INVALID_VALUE;
    *flags = context_current()->flags;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxGetLimit(size_t *value, CUlimit limit)
{
    if (!value || limit >= CU_LIMIT_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *value = context_current()->limits[limit];
    return CUDA_SUCCESS;
}

CUresult on_cuCtxSetLimit(CUlimit limit, size_t value)
{
    if (limit >= CU_LIMIT_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    context_current()->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = DEVICE_GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult on_cuCtxSynchronize_v2(CUcontext context)
{
    TRY(context_resolve(context, &context));
    if (capture_invalidate_all_in(context))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return context_synchronise(context);
}

CUresult on_cuCtxSynchronize(void)
{
    return on_cuCtxSynchronize_v2(NULL);
}
