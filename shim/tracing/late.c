#include "shim/tracing/late.h"

#include <pthread.h>
#include <stdlib.h>

#include "shim/driver.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"
#include "shim/steps.h"
#include "shim/tracing/arguments.h"
#include "shim/watch.h"

#define NO_ASSERT "no phase assert can be put on a launch that bypassed the hooks"

/* Launches beyond these limits stay unchecked. */
enum { MAX_WAITING = 1024, MAX_WAITING_BYTES = 64 << 20 };

struct late_launch {
    CUDA_KERNEL_NODE_PARAMS launch;
    struct arguments *arguments;
    CUcontext context;
    CUstream stream;
    uint64_t thread;
    uint32_t correlation;
    struct names names;
    bool may_probe;
    bool described; /* all its arguments were kept */
    struct watch watch;
};

/* Held while the probes are launched, which keeps their streams from ending meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct late_launch *waiting[MAX_WAITING];
static atomic_uint waiting_count;
static uint64_t waiting_bytes;

/* Unlike a pthread_t, never reused. */
static uint64_t this_thread(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t thread;

    if (!thread)
        thread = ++threads;
    return thread;
}

/* For a launch that will not be recorded. It may write over what the first `earlier` ones left. */
static void pass_over(unsigned earlier)
{
    for (unsigned i = 0; i < earlier; i++)
        waiting[i]->may_probe = false;
    if (settings.rules)
        recorder_stop(NO_ASSERT);
}

void late_forgo_probes(CUstream stream)
{
    if (!waiting_count)
        return;
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < waiting_count; i++)
        waiting[i]->may_probe &= stream && waiting[i]->stream != stream;
    pthread_mutex_unlock(&lock);
}

void late_note_launch(const struct traced_call *call)
{
    struct names names = names_of_call(NULL);

    pthread_mutex_lock(&lock);
    bool has_room = waiting_count < MAX_WAITING && waiting_bytes < MAX_WAITING_BYTES;
    struct late_launch *late = has_room ? malloc(sizeof *late) : NULL;
    struct arguments *arguments = late ? arguments_keep(&call->launch) : NULL;

    if (arguments) {
        *late = (struct late_launch){
            .launch = call->launch,
            .arguments = arguments,
            .context = call->context,
            .stream = call->stream,
            .thread = this_thread(),
            .correlation = call->correlation,
            .names = names,
            .may_probe = true,
        };
        waiting_bytes += arguments_size(arguments);
        waiting[waiting_count] = late;
        waiting_count++;
    } else {
        pass_over(waiting_count);
        free(late);
    }
    pthread_mutex_unlock(&lock);
}

/* Elsewhere, the host faults on managed memory while any kernel runs, and the program may believe
 * that none does. */
static bool host_can_work_beside_kernels(CUdevice device)
{
    int concurrent = 0;

    driver.cuDeviceGetAttribute(&concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
    return concurrent;
}

/* The context comes first, since a stream dies with it. */
static struct context *context_for_probes(const struct late_launch *late)
{
    CUcontext current = NULL;
    struct context *context = NULL;

    bool safe = late->may_probe &&
                (late->stream != CU_STREAM_PER_THREAD || late->thread == this_thread()) &&
                driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == late->context &&
                stream_use(late->stream, &context) == STREAM_RUNNING && context &&
                context->place.context == current &&
                host_can_work_beside_kernels(context->place.device);

    return safe ? context : NULL;
}

/* It still takes its place among the operations, and may end a step. */
static struct queue_entry *queue_unprobed(const struct late_launch *late)
{
    struct work *work = work_from_launch(&late->launch);
    const struct context *context = context_find(late->context);

    recorder_lock();
    struct queue_entry *entry = work ? recorder_open_entry(ENTRY_DIRECT) : NULL;
    if (entry) {
        work->names = late->names;
        work_resolve(work, context ? context->place : (struct place){NULL, CU_DEVICE_INVALID});
        entry_set_origin(entry, context, late->stream);
        entry->work = work_hold(work);
        entry->step = steps_advance(&steps, work);
        if (asserts_concern(work))
            recorder_stop(NO_ASSERT);
    }
    recorder_unlock();
    work_release(work);
    return entry;
}

static void begin(struct late_launch *late)
{
    struct context *context = context_for_probes(late);

    if (context)
        late->watch = watch_late(late->stream, context, &late->launch, &late->names);
    else
        late->watch = (struct watch){.entry = queue_unprobed(late)};
    if (late->watch.entry) {
        late->watch.entry->late = true;
        late->watch.entry->correlation = late->correlation;
    }
}

static bool may_write(const struct queue_entry *entry, const struct region *region)
{
    for (uint32_t i = 0; entry && i < entry->work->op.region_count; i++) {
        const struct region *other = &entry->work->op.regions[i];

        if (other->access != ACCESS_READ &&
            spans_overlap(region->address, region->address + region->size, other->address,
                          other->address + other->size))
            return true;
    }
    return false;
}

/* All the probes run after the last launch, so they see a region as its last writer left it. That
 * may be the host, after a wait that no hook sees. */
static void mark_overwritten(unsigned index)
{
    struct queue_entry *entry = waiting[index]->watch.entry;

    for (uint32_t r = 0; entry && entry->plan && r < entry->work->op.region_count; r++) {
        const struct region *region = &entry->work->op.regions[r];
        bool overwritten = region->host_visible;

        for (unsigned i = index + 1; i < waiting_count && !overwritten; i++)
            overwritten = may_write(waiting[i]->watch.entry, region);
        entry->overwritten |= (uint64_t)overwritten << r;
    }
}

static void record_waiting(void)
{
    for (unsigned i = 0; i < waiting_count; i++) {
        struct late_launch *late = waiting[i];
        const struct kernel *kernel = kernel_table_find(late->launch.func);

        late->described = kernel && arguments_restore(late->arguments, kernel, &late->launch);
        if (!late->described)
            pass_over(i);
    }
    for (unsigned i = 0; i < waiting_count; i++)
        if (waiting[i]->described)
            begin(waiting[i]);
    for (unsigned i = 0; i < waiting_count; i++)
        mark_overwritten(i);
    for (unsigned i = 0; i < waiting_count; i++) {
        const struct watch *watch = &waiting[i]->watch;

        if (watch->use == STREAM_RUNNING)
            watch_end(watch, CUDA_SUCCESS);
        else if (watch->entry)
            entry_give_up(watch->entry, CUDA_SUCCESS, false);
    }
}

void late_catch_up(void)
{
    if (!waiting_count)
        return;
    pthread_mutex_lock(&lock);
    if (recorder_is_running())
        record_waiting();
    for (unsigned i = 0; i < waiting_count; i++) {
        arguments_free(waiting[i]->arguments);
        free(waiting[i]);
    }
    waiting_bytes = 0;
    waiting_count = 0;
    pthread_mutex_unlock(&lock);
}
