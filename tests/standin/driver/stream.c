#include "stream.h"

#include "capture.h"
#include "context.h"
#include "counters.h"
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "managed.h"

uint64_t this_thread_id(void)
{
    static _Thread_local uint64_t id;

    if (!id)
        id = object_next_id();
    return id;
}

CUstream stream_create(CUcontext context, unsigned flags, int priority)
{
    CUstream stream = object_create(OBJECT_STREAM, sizeof(*stream));

    stream->context = context;
    stream->flags = flags;
    stream->priority = priority;
    task_assign(&stream->tail, context->barrier);
    ARRAY_PUSH(context->streams, stream);
    return stream;
}

void stream_free(CUstream stream)
{
    capture_drop_stream(stream);
    ARRAY_ERASE(stream->context->streams, stream);
    task_release(stream->tail);
    object_destroy(&stream->object);
}

bool stream_is_legacy(CUstream stream)
{
    return stream == stream->context->legacy_stream;
}

bool stream_is_blocking(CUstream stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

static CUstream per_thread_stream(CUcontext context)
{
    for (size_t i = 0; i < context->streams.count; i++)
        if (context->streams.items[i]->thread_id == this_thread_id())
            return context->streams.items[i];

    CUstream stream = stream_create(context, CU_STREAM_DEFAULT, 0);
    stream->thread_id = this_thread_id();
    return stream;
}

static bool is_default_handle(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

CUresult stream_resolve(CUstream *stream)
{
    const struct entry *entry = gate_current_entry();
    CUcontext context;

    if (!is_default_handle(*stream)) {
        if (!object_is(*stream, OBJECT_STREAM))
            stop("%s: %p is not a live stream, which is undefined behaviour", entry->symbol,
                 (void *)*stream);
        return CUDA_SUCCESS;
    }
    TRY(context_resolve(NULL, &context));
    if (*stream == CU_STREAM_PER_THREAD || (!*stream && entry->per_thread_stream))
        *stream = per_thread_stream(context);
    else
        *stream = context->legacy_stream;
    return CUDA_SUCCESS;
}

CUresult stream_resolve_for_work(CUstream *stream)
{
    TRY(stream_resolve(stream));
    return capture_permit_work(*stream);
}

CUresult stream_resolve_uncaptured(CUstream *stream)
{
    TRY(stream_resolve_for_work(stream));
    if ((*stream)->capture)
        return capture_invalidate((*stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult stream_resolve_for_wait(CUstream *stream)
{
    TRY(stream_resolve_uncaptured(stream));
    return capture_permit_unsafe_call();
}

void stream_order(CUstream stream, struct task *task)
{
    CUcontext context = stream->context;

    if (stream_is_legacy(stream)) {
        for (size_t i = 0; i < context->streams.count; i++)
            if (stream_is_blocking(context->streams.items[i]))
                task_follow(task, context->streams.items[i]->tail);
        return;
    }
    task_follow(task, stream->tail);
    if (stream_is_blocking(stream))
        task_follow(task, context->legacy_stream->tail);
}

void stream_enqueue(CUstream stream, struct task *task)
{
    stream_order(stream, task);
    task_submit(task);
    task_release(stream->tail);
    stream->tail = task;
}

CUresult stream_submit(CUstream stream, struct operation *operation)
{
    if (stream->capture)
        return capture_add_node(stream, operation, false);
    counters.launches += operation->type == CU_GRAPH_NODE_TYPE_KERNEL;
    counters.copies += operation->type == CU_GRAPH_NODE_TYPE_MEMCPY;
    counters.memsets += operation->type == CU_GRAPH_NODE_TYPE_MEMSET;

    struct task *task = task_create(operation);
    task_trace(task, NULL);
    stream_enqueue(stream, task);
    operation_release(operation);
    return CUDA_SUCCESS;
}

CUresult stream_synchronise(CUstream stream)
{
    counters.synchronisations++;
    if (!stream_is_legacy(stream))
        return task_wait(stream->tail);

    struct task *all_done = task_create(NULL);
    stream_order(stream, all_done);
    return task_wait_for_earlier(all_done);
}

CUresult on_cuStreamCreateWithPriority(CUstream *out, unsigned flags, int priority)
{
    if (!out || (flags & ~(unsigned)CU_STREAM_NON_BLOCKING))
        return CUDA_ERROR_INVALID_VALUE;
    if (priority < DEVICE_GREATEST_PRIORITY)
        priority = DEVICE_GREATEST_PRIORITY;
    *out = stream_create(context_current(), flags, priority > 0 ? 0 : priority);
    return CUDA_SUCCESS;
}

CUresult on_cuStreamCreate(CUstream *out, unsigned flags)
{
    return on_cuStreamCreateWithPriority(out, flags, 0);
}

CUresult on_cuStreamDestroy_v2(CUstream stream)
{
    if (is_default_handle(stream))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(stream_resolve(&stream));

    CUcontext context = stream->context;
    capture_drop_stream(stream);
    managed_drop_stream(stream);
    object_retire(&stream->object);
    stream->destroyed = true;
    for (size_t i = context->streams.count; i-- > 0;)
        if (context->streams.items[i]->destroyed && task_is_done(context->streams.items[i]->tail))
            stream_free(context->streams.items[i]);
    return CUDA_SUCCESS;
}

static CUresult resolve_for_query(CUstream *stream, const void *out)
{
    return out ? stream_resolve(stream) : CUDA_ERROR_INVALID_VALUE;
}

CUresult on_cuStreamGetId(CUstream stream, unsigned long long *id)
{
    TRY(resolve_for_query(&stream, id));
    *id = stream->object.id;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    TRY(resolve_for_query(&stream, flags));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetPriority(CUstream stream, int *priority)
{
    TRY(resolve_for_query(&stream, priority));
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    TRY(resolve_for_query(&stream, device));
    *device = stream->context->device;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    TRY(resolve_for_query(&stream, context));
    *context = stream->context;
    return CUDA_SUCCESS;
}

CUresult on_cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green_context)
{
    if (green_context)
        *green_context = NULL;
    return on_cuStreamGetCtx(stream, context);
}

CUresult on_cuStreamQuery(CUstream stream)
{
    TRY(stream_resolve_for_wait(&stream));

    CUcontext context = stream->context;
    for (size_t i = 0; stream_is_legacy(stream) && i < context->streams.count; i++) {
        CUstream other = context->streams.items[i];

        if (stream_is_blocking(other) && !task_is_done(other->tail))
            return CUDA_ERROR_NOT_READY;
    }
    return task_is_done(stream->tail) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult on_cuStreamSynchronize(CUstream stream)
{
    TRY(stream_resolve_for_wait(&stream));
    return stream_synchronise(stream);
}

CUresult on_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    TRY(stream_resolve_for_work(&stream));
    if (!function)
        return CUDA_ERROR_INVALID_VALUE;

    struct operation *operation = operation_create(CU_GRAPH_NODE_TYPE_HOST, NULL);
    operation->host = (CUDA_HOST_NODE_PARAMS){function, data};
    return stream_submit(stream, operation);
}

/* No graphics resource can be registered, so none is valid. */
CUresult on_cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *resources, CUstream stream)
{
    TRY(stream_resolve(&stream));
    return count && resources ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
}
