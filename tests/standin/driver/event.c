#include "event.h"

#include "capture.h"
#include "context.h"
#include "counters.h"
#include "handlers.h"
#include "stream.h"

static CUresult check_event(CUevent event)
{
    return object_is(event, OBJECT_EVENT) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

void event_mark(CUevent event, struct task *task)
{
    task_assign(&event->record, task);
    event->capture_id = 0;
    frontier_clear(&event->frontier);
}

void event_destroy(CUevent event)
{
    event_mark(event, NULL);
    ARRAY_ERASE(event->context->events, event);
    object_destroy(&event->object);
}

CUresult event_operation(CUgraphNodeType type, CUevent event, struct operation **out)
{
    if (!object_is(event, OBJECT_EVENT))
        return CUDA_ERROR_INVALID_VALUE;
    *out = operation_create(type, NULL);
    (*out)->event = (struct event_use){event, event->object.id};
    return CUDA_SUCCESS;
}

CUresult on_cuEventCreate(CUevent *out, unsigned flags)
{
    const unsigned known_flags =
        CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;

    if (!out || (flags & ~known_flags) ||
        ((flags & CU_EVENT_INTERPROCESS) && !(flags & CU_EVENT_DISABLE_TIMING)))
        return CUDA_ERROR_INVALID_VALUE;

    CUevent event = object_create(OBJECT_EVENT, sizeof(*event));
    event->context = context_current();
    event->flags = flags;
    ARRAY_PUSH(event->context->events, event);
    *out = event;
    return CUDA_SUCCESS;
}

CUresult on_cuEventDestroy_v2(CUevent event)
{
    TRY(check_event(event));
    event_destroy(event);
    return CUDA_SUCCESS;
}

static CUresult capture_external(CUgraphNodeType type, CUevent event, CUstream stream)
{
    struct operation *operation;

    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    TRY(event_operation(type, event, &operation));
    return stream_submit(stream, operation);
}

CUresult on_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    TRY(check_event(event));
    TRY(stream_resolve_for_work(&stream));
    if (event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags == CU_EVENT_RECORD_EXTERNAL)
        return capture_external(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event, stream);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;

    if (stream->capture) {
        event_mark(event, NULL);
        event->capture_id = stream->capture->id;
        frontier_merge(&event->frontier, &stream->frontier);
    } else {
        stream_enqueue(stream, task_create(NULL));
        event_mark(event, stream->tail);
    }
    return CUDA_SUCCESS;
}

CUresult on_cuEventRecord(CUevent event, CUstream stream)
{
    return on_cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult on_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    TRY(check_event(event));
    TRY(stream_resolve_for_work(&stream));
    if (flags == CU_EVENT_WAIT_EXTERNAL)
        return capture_external(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event, stream);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (event->capture_id)
        return capture_join(stream, event->capture_id, &event->frontier);
    if (!event->record)
        return CUDA_SUCCESS;
    if (stream->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);

    struct task *wait = task_create(NULL);
    task_follow(wait, event->record);
    stream_enqueue(stream, wait);
    return CUDA_SUCCESS;
}

CUresult on_cuCtxRecordEvent(CUcontext context, CUevent event)
{
    TRY(context_resolve(context, &context));
    TRY(check_event(event));
    if (event->context != context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (capture_invalidate_all_in(context))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;

    struct task *record = task_create(NULL);
    context_order(context, record);
    task_submit(record);
    event_mark(event, record);
    task_release(record);
    return CUDA_SUCCESS;
}

CUresult on_cuCtxWaitEvent(CUcontext context, CUevent event)
{
    TRY(context_resolve(context, &context));
    TRY(check_event(event));
    if (capture_find(event->capture_id))
        return capture_invalidate(capture_find(event->capture_id),
                                  CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (capture_invalidate_all_in(context))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    context_hold(context, event->record);
    return CUDA_SUCCESS;
}

/* The host cannot observe a record that exists only in a graph. */
static CUresult check_observable(CUevent event)
{
    TRY(check_event(event));
    if (!event->capture_id)
        return capture_permit_unsafe_call();

    struct capture *capture = capture_find(event->capture_id);
    return capture ? capture_invalidate(capture, CUDA_ERROR_CAPTURED_EVENT)
                   : CUDA_ERROR_CAPTURED_EVENT;
}

CUresult on_cuEventQuery(CUevent event)
{
    TRY(check_observable(event));
    return task_is_done(event->record) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult on_cuEventSynchronize(CUevent event)
{
    TRY(check_observable(event));
    counters.synchronisations++;
    return task_wait(event->record);
}

CUresult on_cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
    TRY(check_observable(start));
    TRY(check_observable(end));
    if (!milliseconds)
        return CUDA_ERROR_INVALID_VALUE;
    if (!start->record || !end->record || ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!task_is_done(start->record) || !task_is_done(end->record))
        return CUDA_ERROR_NOT_READY;

    int64_t elapsed_ns =
        (int64_t)task_finish_time_ns(end->record) - (int64_t)task_finish_time_ns(start->record);
    *milliseconds = (float)elapsed_ns / (float)NANOSECONDS_PER_MS;
    return CUDA_SUCCESS;
}

CUresult on_cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    return on_cuEventElapsedTime_v2(milliseconds, start, end);
}
