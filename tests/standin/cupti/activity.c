/* tests/standin/cupti/activity.c: activity records, of kernels only. A record takes its place in a
 * buffer when its kernel is queued, and is complete once that has run. */
#include "library.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#if CUPTI_MAJOR == 12
typedef CUpti_ActivityKernel9 kernel_record;
#else
typedef CUpti_ActivityKernel10 kernel_record;
#endif

enum { RECORD_ALIGNMENT = 8, LOSSY_INTERVAL = 4 };

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size;
    size_t count;
    size_t capacity;
    size_t incomplete;
    bool returned; /* then it lives on until its last kernel has run */
};

struct trace {
    struct buffer *buffer;
    kernel_record *record;
};

/* Taken after the driver's lock, and not held while a client gets a buffer back. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc return_buffer;
static _Atomic(CUpti_TimestampCallbackFunc) clients_clock;
static _Atomic CUpti_ActivityKind kernel_kind;
static struct buffer *newest;
static atomic_size_t dropped_records;

static uint64_t now(void)
{
    CUpti_TimestampCallbackFunc clock = clients_clock;
    struct timespec time;

    if (clock)
        return clock();
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static struct buffer *buffer_with_room(void)
{
    struct buffer lent = {.next = newest};

    if (newest && newest->count < newest->capacity)
        return newest;
    driver->enter_callback();
    if (request_buffer)
        request_buffer(&lent.bytes, &lent.size, &lent.capacity);
    driver->leave_callback();
    if (!lent.bytes)
        return NULL;
    if ((uintptr_t)lent.bytes % RECORD_ALIGNMENT || lent.size < sizeof(kernel_record))
        stop("an activity buffer is misaligned, or too short for a record");
    if (!lent.capacity || lent.capacity > lent.size / sizeof(kernel_record))
        lent.capacity = lent.size / sizeof(kernel_record);
    newest = memcpy(allocate(sizeof(lent)), &lent, sizeof(lent));
    return newest;
}

static kernel_record describe(const struct tapped_kernel *kernel)
{
    return (kernel_record){
        .kind = kernel_kind,
        .deviceId = (uint32_t)kernel->device,
        .streamId = kernel->stream_id,
        .gridX = (int32_t)kernel->params->gridDimX,
        .gridY = (int32_t)kernel->params->gridDimY,
        .gridZ = (int32_t)kernel->params->gridDimZ,
        .blockX = (int32_t)kernel->params->blockDimX,
        .blockY = (int32_t)kernel->params->blockDimY,
        .blockZ = (int32_t)kernel->params->blockDimZ,
        .correlationId = kernel->correlation,
        .name = kernel->name,
        .graphNodeId = kernel->node_id,
        .graphId = (uint32_t)(kernel->node_id >> 32),
    };
}

void *on_kernel_queued(const struct tapped_kernel *kernel)
{
    static size_t queued;
    struct trace *trace = NULL;

    if (!kernel_kind)
        return NULL;
    pthread_mutex_lock(&lock);

    bool lost = ++queued % LOSSY_INTERVAL == 0 && setting_is("lossy");
    struct buffer *buffer = lost ? NULL : buffer_with_room();
    if (buffer) {
        trace = allocate(sizeof(*trace));
        *trace = (struct trace){buffer, (kernel_record *)buffer->bytes + buffer->count++};
        *trace->record = describe(kernel);
        buffer->incomplete++;
    }
    dropped_records += !buffer;
    pthread_mutex_unlock(&lock);
    return trace;
}

void on_kernel_runs(void *opaque, bool has_ended)
{
    struct trace *trace = opaque;
    struct buffer *buffer = trace->buffer;

    pthread_mutex_lock(&lock);
    if (!buffer->returned && has_ended)
        trace->record->end = now();
    else if (!buffer->returned)
        trace->record->start = now();
    if (has_ended && --buffer->incomplete == 0 && buffer->returned)
        free(buffer);
    pthread_mutex_unlock(&lock);
    if (has_ended)
        free(trace);
}

/* Gives a copy of it, or one without bytes if there is none. */
static struct buffer take_buffer(bool forced)
{
    struct buffer **link = &newest;
    struct buffer taken = {0};

    pthread_mutex_lock(&lock);
    while (*link && (*link)->incomplete && !forced)
        link = &(*link)->next;

    struct buffer *buffer = *link;
    if (buffer) {
        taken = *buffer;
        *link = buffer->next;
        buffer->returned = true;
        if (!buffer->incomplete)
            free(buffer);
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

/* The newest first, since no order is promised. Whoever registered last gets them all. */
CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (!return_buffer)
        return CUPTI_ERROR_INVALID_OPERATION;
    for (struct buffer buffer;
         (buffer = take_buffer(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)).bytes;) {
        driver->enter_callback();
        return_buffer(NULL, 0, buffer.bytes, buffer.size, buffer.count * sizeof(kernel_record));
        driver->leave_callback();
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    CUptiResult result = funcBufferRequested && funcBufferCompleted ? attach_to_driver()
                                                                    : CUPTI_ERROR_INVALID_PARAMETER;

    if (result != CUPTI_SUCCESS)
        return result;
    pthread_mutex_lock(&lock);
    request_buffer = funcBufferRequested;
    return_buffer = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CUptiResult result = attach_to_driver();

    if (result == CUPTI_SUCCESS &&
        (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        kernel_kind = kind;
    return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind == kernel_kind)
        kernel_kind = CUPTI_ACTIVITY_KIND_INVALID;
    return CUPTI_SUCCESS;
}

void activity_reset(void)
{
    kernel_kind = CUPTI_ACTIVITY_KIND_INVALID;
    while (take_buffer(true).bytes)
        continue;
    pthread_mutex_lock(&lock);
    request_buffer = NULL;
    return_buffer = NULL;
    pthread_mutex_unlock(&lock);
    clients_clock = NULL;
}

/* An incomplete record may be refused, or have no end: the first here, if it has not begun. */
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;

    uint8_t *next = *record ? (uint8_t *)*record + sizeof(kernel_record) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    if (!((kernel_record *)next)->start)
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    if (!dropped)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *dropped = context || streamId ? 0 : atomic_exchange(&dropped_records, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    if (!timestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *timestamp = now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (!funcTimestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    clients_clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

/* torch.profiler calls these. They shape only records and buffers that are never made here. */
#define WITHOUT_EFFECT(name, ...)                                                                  \
    CUptiResult name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        return CUPTI_SUCCESS;                                                                      \
    }
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
WITHOUT_EFFECT(cuptiActivityEnableDriverApi, CUpti_CallbackId cbid, uint8_t enable)
WITHOUT_EFFECT(cuptiActivityEnableRuntimeApi, CUpti_CallbackId cbid, uint8_t enable)
WITHOUT_EFFECT(cuptiActivityPushExternalCorrelationId, CUpti_ExternalCorrelationKind kind,
               uint64_t id)
WITHOUT_EFFECT(cuptiActivityPopExternalCorrelationId, CUpti_ExternalCorrelationKind kind,
               uint64_t *lastId)
WITHOUT_EFFECT(cuptiActivitySetAttribute, CUpti_ActivityAttribute attr, size_t *valueSize,
               void *value)
// NOLINTEND(misc-unused-parameters)
