#include "shim/graph/replay.h"

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/shadow.h"
#include "shim/probe_launch.h"
#include "shim/recorder.h"
#include "shim/watch.h"

#define ORDER_LAUNCHES "order a graph's launches"

/* A graph that begins with a download is still in the step that has just ended. Needs the lock. */
static uint64_t next_step(const struct graph_outline *outline)
{
    for (uint32_t i = 0; i < outline->node_count; i++)
        if (outline->works[i])
            return steps_advance(&(struct step_counter){steps.step, steps.ended},
                                 outline->works[i]);
    return steps.step;
}

static struct probed_exec *choose_probed(struct shadow *shadow)
{
    const struct graph_outline *outline = shadow->outline;
    bool probed = false;

    recorder_lock();
    uint64_t first = next_step(outline);
    recorder_unlock();
    for (uint64_t step = first; step <= first + outline->steps.step && !probed; step++)
        probed = step_is_probed(step);
    if (!probed && !outline->has_download)
        return NULL;
    return shadow_prepare(shadow, probed ? PROBE_ALL : PROBE_DOWNLOADS);
}

/* Needs the lock. */
static void describe_graph(struct shadow *shadow)
{
    struct queue_entry *entry = shadow->described ? NULL : recorder_open_entry(ENTRY_GRAPH);

    if (entry) {
        entry->graph = outline_hold(shadow->outline);
        entry->state = ENTRY_SUBMITTED;
        shadow->described = true;
    }
    if (shadow->obstacle && !shadow->obstacle_noted) {
        cJSON *record = report_record("unprobed");

        json_put(record, "graph", json_count(shadow->outline->id));
        json_put(record, "reason", json_text(shadow->obstacle));
        recorder_note_locked(record);
        shadow->obstacle_noted = true;
    }
}

static struct queue_entry *queue_replay(struct shadow *shadow, const struct probed_exec *probed,
                                        CUstream stream)
{
    const struct graph_outline *outline = shadow->outline;

    recorder_lock();
    describe_graph(shadow);
    struct queue_entry *entry = recorder_open_entry(ENTRY_REPLAY);
    if (entry) {
        entry->graph = outline_hold(shadow->outline);
        entry->stream = stream;
        entry->beside_capture = capture_is_open();
        entry->step = next_step(outline);
        if (entry->step != steps.step || outline->steps.step || outline->steps.ended)
            steps = (struct step_counter){entry->step + outline->steps.step, outline->steps.ended};
        /* The plan may be out of date, or another thread may have freed memory just now. */
        if (probed && (probed->checked_epoch == memory_epoch() ||
                       plan_is_readable(probed->plan, shadow->context->place)))
            recorder_attach_frame(entry, shadow->context, probed->plan);
        else
            entry->dropped = probed != NULL;
    }
    recorder_unlock();
    return entry;
}

/* Whether the work went in. If not, nothing of the application's did. */
static bool launch_probed(const struct queue_entry *entry, const struct probed_exec *probed)
{
    return probe_open_frame(entry->context, (uint32_t)probed->plan->graph_slot,
                            entry->frame.device_address + entry->layout, entry->stream) &&
           recorder_check(driver.cuGraphLaunch(probed->exec, entry->stream),
                          "launch a graph with probes");
}

static bool publish(const struct queue_entry *entry)
{
    struct probe_many probe;

    probe.header = (struct probe_header){
        .frame = entry->frame.device_address,
        .publish = true,
        .counter = entry->frame.counter,
    };
    return probe_launch(entry->context, &probe, entry->stream);
}

static bool is_running(CUstream stream, enum stream_use use)
{
    CUstreamCaptureStatus status;

    if (use == STREAM_RUNNING || use == STREAM_CAPTURING)
        return use == STREAM_RUNNING;
    return driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Even after recording has stopped, since a probed launch may still be in flight. Here and below,
 * if the device cannot be made to keep the program's launches in order, the host waits. */
static bool follow_last_launch(const struct shadow *shadow, CUstream stream, enum stream_use use)
{
    if (!shadow->last_launch || shadow->context->gone || !is_running(stream, use))
        return false;
    if (recorder_check(driver.cuStreamWaitEvent(stream, shadow->last_launch, 0), ORDER_LAUNCHES))
        return true;
    CUstreamCaptureMode mode = capture_mode_relax();
    driver.cuEventSynchronize(shadow->last_launch);
    capture_mode_restore(mode);
    return false;
}

static void become_last_launch(const struct shadow *shadow, CUstream stream)
{
    if (recorder_check(driver.cuEventRecord(shadow->last_launch, stream), ORDER_LAUNCHES))
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    driver.cuStreamSynchronize(stream);
    capture_mode_restore(mode);
}

static CUresult launch(const struct call *call, CUgraphExec exec, CUstream stream,
                       struct shadow *shadow)
{
    CUstream explicit = explicit_stream(call, stream);
    struct context *context;
    enum stream_use use = stream_use(explicit, &context);
    bool ordered = shadow && follow_last_launch(shadow, explicit, use);
    const struct probed_exec *probed = NULL;
    struct queue_entry *entry = NULL;

    if (use == STREAM_RUNNING && shadow && shadow->outline) {
        /* Our event cannot be recorded there, so no later probed launch could follow this one. */
        if (context != shadow->context)
            shadow_rule_out(shadow, "it is launched in another context than it was made in");
        probed = ordered ? choose_probed(shadow) : NULL;
        entry = queue_replay(shadow, probed, explicit);
    }
    bool has_frame = probed && entry && entry->plan;
    bool launched = has_frame && launch_probed(entry, probed);
    CUresult result = launched ? CUDA_SUCCESS : REAL(call, cuGraphLaunch)(exec, stream);

    stream_heed_answer(use, result);
    if (entry)
        entry_give_up(entry, result, has_frame && !(launched && publish(entry)));
    else if (use == STREAM_RUNNING && result == CUDA_SUCCESS)
        recorder_note(gap_record("a graph was launched whose instantiation was not seen"));
    if (ordered && result == CUDA_SUCCESS && context == shadow->context)
        become_last_launch(shadow, explicit);
    return result;
}

CUresult replay_launch(const struct call *call, CUgraphExec exec, CUstream stream)
{
    struct shadow *shadow = shadow_find(exec);

    if (!shadow)
        return launch(call, exec, stream, NULL);
    /* What is one call to the program is several to the driver, and they must not interleave. */
    pthread_mutex_lock(&shadow->launching);
    CUresult result = launch(call, exec, stream, shadow);
    pthread_mutex_unlock(&shadow->launching);
    return result;
}
