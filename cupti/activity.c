#include "cupti/activity.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "cupti/lineage.h"

/* Small, since CUPTI holds a buffer back while one record in it is incomplete. */
enum { BUFFER_BYTES = 256 << 10 };

/* The other kernel kind would run the program's kernels one at a time. */
#define KERNELS CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL

static _Atomic(const struct cupti_listener *) listener;
static uint64_t began_at;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = listener ? malloc(BUFFER_BYTES) : NULL;
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

/* Every version of the record from the fifth on begins with these fields. */
static bool deliver(const struct cupti_listener *to, const CUpti_ActivityKernel5 *kernel)
{
    if (!kernel->start || kernel->end < kernel->start)
        return false;
    uint64_t start = kernel->start > began_at ? kernel->start - began_at : 0;

    to->kernel_ran(&(struct kernel_time){
        .symbol = kernel->name ? kernel->name : "",
        .correlation = kernel->correlationId,
        .node = lineage_origin(kernel->graphNodeId),
        .start = start,
        .end = start + (kernel->end - kernel->start),
    });
    return true;
}

static void report_losses(const struct cupti_listener *to, uint64_t incomplete)
{
    size_t dropped = 0;

    libcupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (incomplete + dropped)
        to->times_lost(incomplete + dropped);
}

/* Gives how many have no time. CUPTI may refuse to step to an incomplete record, and those from
 * there on are counted by their bytes. Their size depends on its version, and shows in any two. */
static uint64_t deliver_all(const struct cupti_listener *to, uint8_t *buffer, size_t valid_size)
{
    static _Atomic size_t record_bytes = sizeof(CUpti_ActivityKernel9);
    CUpti_Activity *record = NULL;
    uint64_t reached = 0;
    uint64_t incomplete = 0;
    CUptiResult result;

    while (!(result = libcupti.cuptiActivityGetNextRecord(buffer, valid_size, &record))) {
        if (++reached == 2)
            record_bytes = (size_t)((uint8_t *)record - buffer);
        incomplete += record->kind == KERNELS && !deliver(to, (CUpti_ActivityKernel5 *)record);
    }
    if (result == CUPTI_ERROR_MAX_LIMIT_REACHED)
        return incomplete;
    uint64_t held = (valid_size + record_bytes / 2) / record_bytes;

    return incomplete + (held > reached ? held - reached : 1);
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t valid_size)
{
    const struct cupti_listener *to = listener;

    (void)context, (void)stream, (void)size;
    if (to)
        report_losses(to, valid_size ? deliver_all(to, buffer, valid_size) : 0);
    free(buffer);
}

CUptiResult activity_start(const struct cupti_listener *new_listener)
{
    CUptiResult result = libcupti.cuptiGetTimestamp(&began_at);

    listener = new_listener;
    if (result == CUPTI_SUCCESS)
        result = libcupti.cuptiActivityRegisterCallbacks(lend_buffer, read_buffer);
    if (result == CUPTI_SUCCESS)
        result = libcupti.cuptiActivityEnable(KERNELS);
    if (result != CUPTI_SUCCESS)
        listener = NULL;
    return result;
}

void cupti_flush(bool last)
{
    const struct cupti_listener *to = listener;

    if (!to)
        return;
    libcupti.cuptiActivityFlushAll(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    report_losses(to, 0);
    if (last)
        listener = NULL;
}

void activity_stop(void)
{
    if (listener)
        libcupti.cuptiActivityDisable(KERNELS);
    cupti_flush(true);
}

void activity_abandon(void)
{
    listener = NULL;
}
