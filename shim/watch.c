#include "shim/watch.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/snapshot.h"
#include "shim/driver.h"
#include "shim/float_mode.h"
#include "shim/graph/capture.h"
#include "shim/images.h"
#include "shim/lifetimes.h"
#include "shim/probe_launch.h"
#include "shim/recorder.h"
#include "shim/rest.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"
#include "shim/steps.h"
#include "shim/tracing/tracing.h"
#include "shim/transfer.h"

/* Longer uploads, such as weights, are only hashed; their readers' probes see them again. */
enum { UPLOAD_VALUES_LIMIT = 16 << 10 };

enum stream_use stream_use(CUstream stream, struct context **context)
{
    CUstreamCaptureStatus status;

    *context = NULL;
    if (!recorder_is_running())
        return STREAM_UNWATCHED;
    if (driver.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS)
        return STREAM_REFUSED;
    if (status != CU_STREAM_CAPTURE_STATUS_NONE)
        return STREAM_CAPTURING;
    *context = context_of_stream(stream);
    return STREAM_RUNNING;
}

void stream_heed_answer(enum stream_use use, CUresult result)
{
    if (recorder_notice_fault(result) == CUDA_SUCCESS && use == STREAM_REFUSED)
        recorder_stop("the driver took work on a stream that it would not describe");
}

/* The host's end of a copy can simply be read, with no probe and no room in the ring. */
static bool host_sees_it(const struct work *work, bool blocking)
{
    const struct transfer *transfer = &work->transfer;

    if (work->kernel || transfer->has_gaps)
        return false;
    return transfer->kind == OP_UPLOAD || (transfer->kind == OP_DOWNLOAD && blocking &&
                                           transfer->target.size == transfer->source.size);
}

static bool launch(const struct watch *watch, struct probe_many *probe)
{
    if (probe_is_idle(probe))
        return true;
    bool entered = context_enter(watch->context);
    bool launched = probe_launch(watch->context, probe, watch->stream);

    context_leave(entered);
    return launched;
}

/* With nothing to see afterwards, it also publishes. So a download's frame is whole when the
 * program has the data. */
static bool probe_before(const struct watch *watch)
{
    const struct plan *plan = watch->entry->plan;
    struct probe_many probe;

    probe.header = entry_probe_header(watch->entry, DUTY_PUBLISH);
    probe.header.moment = watch->moment;
    probe.header.asserts = watch->asserts;
    if (plan)
        plan_add_tasks(plan, 0, PHASE_BEFORE, &probe);
    if (plan && plan->probes_after)
        probe.header.duties = probe.header.task_count ? DUTY_ENTER : 0;
    return launch(watch, &probe);
}

static bool probe_after(const struct watch *watch, CUresult result)
{
    const struct plan *plan = watch->entry->plan;
    bool has_tasks = plan && plan->probes_after;
    struct probe_many probe;

    probe.header = entry_probe_header(watch->entry, has_tasks ? DUTY_LEAVE | DUTY_PUBLISH : 0);
    if (has_tasks)
        plan_add_tasks(plan, 0, PHASE_AFTER, &probe);
    if (result != CUDA_SUCCESS) {
        probe.header.asserts = watch->asserts;
        probe.header.asserts.action = ASSERT_UNDO;
    }
    return launch(watch, &probe);
}

/* An assert gets a frame too, so that the report is not called whole before it has run. */
static struct plan *plan_probes(struct watch *watch, struct work *work)
{
    struct queue_entry *entry = watch->entry;
    enum plan_scope scope = selection_for_work(work, entry->step);

    if (watch->context && !watch->context->has_probes)
        return NULL;
    asserts_fire_work(work, &watch->asserts);
    if (watch->asserts.count && !watch->context) {
        recorder_stop(
            "no phase assert can be put on a stream of a context that no thread has used");
        watch->asserts.count = 0;
    }
    if (!work->kernel && lifetime_kernels_lock_host_out()) {
        if (watch->asserts.count)
            recorder_stop(NO_ASSERT_BESIDE_MANAGED);
        watch->asserts.count = 0;
        return NULL;
    }
    if (host_sees_it(work, watch->blocking) ||
        !(scope != PLAN_DOWNLOADS || work->op.kind == OP_DOWNLOAD || watch->asserts.count))
        return NULL;
    struct plan *plan =
        watch->context
            ? plan_create(&(struct plan_request){
                  .works = &work, .count = 1, .place = watch->context->place, .scope = scope})
            : NULL;

    entry->dropped = !plan;
    if (plan && (!plan_is_empty(plan) || watch->asserts.count))
        recorder_attach_frame(entry, watch->context, plan);
    return plan;
}

/* Resolving and queueing share one hold of the lock, so a free either hides the memory from this
 * work or finds its probes and waits for them. */
static void queue_work(struct watch *watch, struct work *work)
{
    const struct context *context = watch->context;
    struct plan *plan = NULL;

    recorder_wait_for_room(context);
    recorder_lock();
    struct queue_entry *entry = watch->entry = recorder_open_entry(ENTRY_DIRECT);
    if (entry) {
        work_resolve(work, context ? context->place : (struct place){NULL, CU_DEVICE_INVALID});
        entry_set_origin(entry, context, watch->stream);
        entry->work = work_hold(work);
        entry->step = steps_advance(&steps, work);
        watch->moment = (struct moment){(uint32_t)entry->step, replays, false};
        rest_wake_outputs(work, entry->step);
        plan = plan_probes(watch, work);
        recorder_charge(entry, work_bytes(work) + (entry->plan ? plan->bytes : 0));
    }
    recorder_unlock();
    plan_release(plan);
}

/* Takes over `work`. Without `names`, it gets those of the call that this thread is in. */
static void begin(struct watch *watch, struct work *work, const struct names *names)
{
    if (!work) {
        recorder_stop(OUT_OF_MEMORY);
        return;
    }
    work->names = names ? *names : names_of_call(work->kernel);
    queue_work(watch, work);
    watch->probe_failed = watch->entry && !probe_before(watch);
    work_release(work);
}

struct watch watch_kernel(const struct call *call, CUstream stream,
                          const CUDA_KERNEL_NODE_PARAMS *launch)
{
    struct watch watch = {.stream = explicit_stream(call, stream)};

    watch.use = stream_use(watch.stream, &watch.context);
    if (watch.use == STREAM_RUNNING && launch->func)
        begin(&watch, work_from_launch(launch), NULL);
    else if (watch.use == STREAM_CAPTURING)
        images_note_use((CUkernel)launch->func);
    return watch;
}

struct watch watch_late(CUstream stream, struct context *context,
                        const CUDA_KERNEL_NODE_PARAMS *launch, const struct names *names)
{
    struct watch watch = {.stream = stream, .use = STREAM_RUNNING, .context = context};

    begin(&watch, work_from_launch(launch), names);
    return watch;
}

struct watch watch_transfer(const struct call *call, CUstream stream, enum completion completion,
                            struct transfer transfer)
{
    struct watch watch = {
        .stream = explicit_stream(call, stream),
        .blocking = completion == RETURNS_WHEN_DONE,
    };

    if (transfer.target.size == 0)
        return watch;
    watch.use = stream_use(watch.stream, &watch.context);
    /* Unless the recording has stopped already, this is a destructor or another late exit handler.
     */
    if (watch.use == STREAM_UNWATCHED && transfer.kind == OP_DOWNLOAD)
        recorder_stop("the program copies to the host while it exits");
    if (watch.context && transfer.kind == OP_DOWNLOAD && !watch.blocking) {
        bool entered = context_enter(watch.context);

        transfer_ask_reach(&transfer);
        context_leave(entered);
    }
    if (watch.use == STREAM_RUNNING)
        begin(&watch, work_from_transfer(&transfer), NULL);
    return watch;
}

static struct snapshot keep_values(struct queue_entry *entry, const void *bytes)
{
    const struct region *region = &entry->work->op.regions[0];
    void *copy = recorder_admit_host_bytes(entry, region->size) ? malloc(region->size) : NULL;

    if (!copy)
        return (struct snapshot){0};
    memcpy(copy, bytes, region->size);
    return (struct snapshot){SNAPSHOT_VALUES, region->size, region_chunking(region), copy};
}

static void observe_upload(struct queue_entry *entry, const void *bytes, uint64_t size)
{
    entry->on_host.upload_hash = XXH3_64bits(bytes, size) | 1;
    if (size <= (settings.level == LEVEL_DIGEST || !settings.values_bytes ? TINY_REGION
                                                                          : UPLOAD_VALUES_LIMIT))
        entry->on_host.after = keep_values(entry, bytes);
}

static void observe_download(struct queue_entry *entry, const void *bytes, uint64_t size)
{
    struct snapshot *seen = &entry->on_host.before;
    struct chunking chunking = region_chunking(&entry->work->op.regions[0]);

    if (settings.values_bytes || size <= TINY_REGION)
        *seen = keep_values(entry, bytes);
    if (seen->form != SNAPSHOT_NONE)
        return;
    fenv_t float_mode = float_mode_reset();
    const struct chunk_digest *digests = digest_values(bytes, size, chunking);

    float_mode_restore(&float_mode);
    if (digests)
        *seen = (struct snapshot){SNAPSHOT_DIGESTS, size, chunking, digests};
}

CUresult watch_end(const struct watch *watch, CUresult result)
{
    struct queue_entry *entry = watch->entry;

    stream_heed_answer(watch->use, result);
    if (watch->use == STREAM_CAPTURING && result == CUDA_SUCCESS)
        capture_note_newest(watch->stream);
    if (!entry)
        return result;
    if (!entry->late)
        entry->correlation = tracing_correlation();

    const struct work *work = entry->work;
    if (result == CUDA_SUCCESS && work->op.region_count && host_sees_it(work, watch->blocking)) {
        const void *bytes = (const void *)(uintptr_t)work->op.host_address;

        if (work->op.kind == OP_UPLOAD)
            observe_upload(entry, bytes, work->transfer.source.size);
        else
            observe_download(entry, bytes, work->transfer.source.size);
    }
    entry_give_up(entry, result, watch->probe_failed || !probe_after(watch, result));
    return result;
}
