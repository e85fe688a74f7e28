#include "shim/graph/replay.h"

#include "shim/driver.h"
#include "shim/graph/bracket.h"
#include "shim/graph/capture.h"
#include "shim/lifetimes.h"
#include "shim/needs.h"
#include "shim/recorder.h"
#include "shim/rest.h"
#include "shim/rules/asserts.h"
#include "shim/tracing/tracing.h"
#include "shim/watch.h"

#define ORDER_LAUNCHES "order a graph's launches"
#define OTHER_CONTEXT "it is launched in another context than it was made in"

/* A graph that begins with a download is still in the step that has just ended. Needs the lock. */
static uint64_t next_step(const struct graph_outline *outline)
{
    for (uint32_t i = 0; i < outline->node_count; i++)
        if (outline->works[i])
            return steps_advance(&(struct step_counter){steps.step, steps.ended},
                                 outline->works[i]);
    return steps.step;
}

/* Goes through the nodes only when something has begun or ceased to rest. Needs the lock. */
static void follow_rest(struct shadow *shadow, uint64_t step)
{
    const struct graph_outline *outline = shadow->mirror.outline;
    struct probed_graph *awake = &shadow->probed[PLAN_AWAKE];

    if (shadow->rest_epoch == rest_epoch())
        return;
    for (uint32_t i = 0; i < outline->node_count; i++)
        if (outline->works[i])
            rest_wake_outputs(outline->works[i], step);
    shadow->has_resting = false;
    for (uint32_t i = 0; i < outline->node_count; i++)
        for (uint32_t r = 0; outline->works[i] && r < outline->works[i]->op.region_count; r++)
            shadow->has_resting |=
                rest_covers(outline->works[i], &outline->works[i]->op.regions[r]);
    if (awake->plan && !plan_skips_what_rests(awake->plan))
        probed_outdate(awake);
    shadow->rest_epoch = rest_epoch();
}

/* Needs the lock. */
static enum plan_scope choose_scope(struct shadow *shadow, const struct names *names)
{
    uint64_t first = next_step(shadow->mirror.outline);
    enum plan_scope scope = selection_for_replay(names, shadow->number, first,
                                                 first + shadow->mirror.outline->steps.step);

    follow_rest(shadow, first);
    /* With nothing to leave out, a further exec would gain nothing. */
    return scope == PLAN_AWAKE && !shadow->has_resting ? PLAN_ALL : scope;
}

/* Needs the lock. */
static void find_asserts(struct shadow *shadow)
{
    const struct graph_outline *outline = shadow->mirror.outline;

    shadow->has_node_asserts = false;
    for (uint32_t i = 0; i < outline->node_count; i++)
        shadow->has_node_asserts |= asserts_concern(outline->works[i]);
    shadow->launch_trigger = asserts_for_graph(outline, shadow->number);
}

/* Needs the lock. */
static void note_unknown_nodes(const struct graph_outline *outline)
{
    static bool noted;

    for (uint32_t i = 0; !noted && i < outline->node_count; i++) {
        noted = is_unknown_node_type(outline->nodes[i].type) && !outline->nodes[i].disabled;
        if (noted)
            recorder_note_locked(gap_record("a graph has a type of node that is newer than this "
                                            "phaseshim, and whose work is not recorded"));
    }
}

/* At an outline's first launch. False if the recording has stopped. Needs the lock. */
static bool describe_graph(struct shadow *shadow)
{
    struct graph_outline *outline = shadow->mirror.outline;

    if (shadow->described_id == outline->id)
        return true;
    asserts_note_replay();
    note_unknown_nodes(outline);
    if (!outline->works && !outline_settle(outline))
        recorder_stop(OUT_OF_MEMORY);
    struct queue_entry *entry = recorder_open_entry(ENTRY_GRAPH);

    if (!entry)
        return false;
    entry->graph = outline_hold(outline);
    recorder_charge(entry, outline->node_count * sizeof *outline->nodes);
    for (uint32_t i = 0; i < outline->node_count; i++)
        recorder_charge(entry, outline->works[i] ? work_bytes(outline->works[i]) : 0);
    entry->state = ENTRY_SUBMITTED;
    shadow->described_id = outline->id;
    shadow->obstacle_noted = false;
    shadow->rest_epoch = UINT64_MAX;
    find_asserts(shadow);
    return true;
}

/* Needs the lock. */
static void note_obstacle(struct shadow *shadow)
{
    if (!shadow->mirror.obstacle || shadow->obstacle_noted)
        return;
    cJSON *record = report_record("unprobed");

    json_put(record, "graph", json_count(shadow->mirror.outline->id));
    json_put(record, "reason", json_text(shadow->mirror.obstacle));
    recorder_note_locked(record);
    shadow->obstacle_noted = true;
}

/* Launches on one stream cannot overlap, so until there is a second, a step that is not probed
 * goes without the asserts on entry and exit. Needs the lock. */
static bool launches_may_overlap(const struct shadow *shadow, const struct queue_entry *entry)
{
    static struct {
        CUstream stream;
        uint32_t thread;
        uint32_t graph;
    } last;
    static bool seen;
    uint32_t thread = entry->stream == CU_STREAM_PER_THREAD ? entry->thread : 0;

    seen |= last.graph && last.graph != shadow->number &&
            (last.stream != entry->stream || last.thread != thread);
    last.stream = entry->stream;
    last.thread = thread;
    last.graph = shadow->number;
    return seen;
}

/* Needs the lock. */
static void attach_frame(const struct bracket *bracket, struct probed_graph *probed)
{
    const struct shadow *shadow = bracket->shadow;
    struct queue_entry *entry = bracket->entry;
    bool has_asserts = launches_may_overlap(shadow, entry) || shadow->has_node_asserts ||
                       bracket->asserts.count || shadow->mirror.outline->checker_count;

    /* Another thread may have freed memory just now. */
    if (!probed_is_current(probed, shadow->context->place))
        entry->dropped = true;
    else if (has_asserts || !plan_is_empty(probed->plan))
        recorder_attach_frame(entry, shadow->context, probed->plan);
    entry->frame.replay = bracket->moment.replay;
}

/* `probed` is NULL where no probe can be launched. */
static void queue_replay(struct shadow *shadow, struct probed_graph *probed, CUstream stream,
                         const struct names *names, struct bracket *bracket)
{
    struct graph_outline *outline = shadow->mirror.outline;

    recorder_lock();
    note_obstacle(shadow);
    struct queue_entry *entry = bracket->entry = recorder_open_entry(ENTRY_REPLAY);
    if (entry) {
        entry_set_origin(entry, shadow->context, stream);
        entry->graph = outline_hold(outline);
        entry->names = *names;
        entry->step = next_step(outline);
        if (entry->step != steps.step || outline->steps.step || outline->steps.ended)
            steps = (struct step_counter){entry->step + outline->steps.step, outline->steps.ended};
        bracket->moment = (struct moment){(uint32_t)entry->step, ++replays, true};
        asserts_fire_launch(names->opens, shadow->launch_trigger, &bracket->asserts);
        if (probed)
            attach_frame(bracket, probed);
    }
    recorder_unlock();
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
static void follow_last_launch(const struct shadow *shadow, CUstream stream, enum stream_use use)
{
    if (!shadow->last_launch || shadow->context->gone || !is_running(stream, use) ||
        recorder_check(driver.cuStreamWaitEvent(stream, shadow->last_launch, 0), ORDER_LAUNCHES))
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    driver.cuEventSynchronize(shadow->last_launch);
    capture_mode_restore(mode);
}

static void become_last_launch(const struct shadow *shadow, CUstream stream)
{
    if (recorder_check(driver.cuEventRecord(shadow->last_launch, stream), ORDER_LAUNCHES))
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    driver.cuStreamSynchronize(stream);
    capture_mode_restore(mode);
}

static bool create_event(struct shadow *shadow)
{
    CUevent event;

    if (!shadow->last_launch &&
        recorder_check(driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), ORDER_LAUNCHES))
        shadow->last_launch = event;
    return shadow->last_launch != NULL;
}

/* Our event cannot be recorded there, so no later probed launch could follow this one. */
static void give_up_probing(struct shadow *shadow, const struct names *names)
{
    CUstreamCaptureMode mode = capture_mode_relax();

    mirror_obstruct(&shadow->mirror, OTHER_CONTEXT, true);
    for (enum plan_scope scope = 0; scope < PLAN_SCOPE_COUNT; scope++)
        probed_discard(&shadow->probed[scope], shadow->context);
    capture_mode_restore(mode);
    if (shadow->has_node_asserts || shadow->launch_trigger || names->opens)
        recorder_stop("no phase assert can be put in a graph, as " OTHER_CONTEXT);
}

/* For a launch that may leave no replay on record. Needs the lock. */
static void note_attempt(const struct graph_outline *outline, uint64_t step,
                         const struct names *names)
{
    cJSON *record = report_record("attempt");

    json_put(record, "graph", json_count(outline->id));
    json_put(record, "step", json_count(step));
    names_put(record, names);
    recorder_note_locked(record);
}

static bool needs_are_met(const struct graph_outline *outline)
{
    bool met = true;

    for (uint32_t i = 0; needs_may_be_unmet() && i < outline->need_count; i++)
        met &= needs_check(outline->needs[i]);
    return met;
}

/* Only the program's own exec may bring a dead handle before the driver. The process may not
 * survive that, so the report is written first. */
static void heed_unmet_needs(struct shadow *shadow, const struct names *names)
{
    const struct graph_outline *outline = shadow->mirror.outline;

    if (shadow->unmet_id == outline->id)
        return;
    CUstreamCaptureMode mode = capture_mode_relax();

    shadow->unmet_id = outline->id;
    mirror_obstruct(&shadow->mirror, "a node's code, event or host buffer is gone", false);
    for (enum plan_scope scope = 0; scope < PLAN_SCOPE_COUNT; scope++)
        probed_discard(&shadow->probed[scope], shadow->context);
    capture_mode_restore(mode);
    recorder_lock();
    note_attempt(outline, next_step(outline), names);
    recorder_unlock();
    recorder_settle();
}

static bool would_lock_host_out(const struct graph_outline *outline)
{
    if (!lifetime_kernels_lock_host_out())
        return false;
    for (uint32_t i = 0; i < outline->node_count; i++)
        if (outline->nodes[i].type == CU_GRAPH_NODE_TYPE_KERNEL && !outline->nodes[i].disabled)
            return false;
    return true;
}

/* Sets the bracket's entry, unless the recording has stopped. Gives the exec to launch in place of
 * the program's, or NULL. */
static CUgraphExec begin_replay(struct shadow *shadow, bool in_own_context, bool may_probe,
                                CUstream stream, struct bracket *bracket)
{
    const struct graph_outline *outline = shadow->mirror.outline;
    /* As soon as the needs are listed, since our next malloc may reuse a freed host buffer. */
    bool listed = shadow->described_id == outline->id;
    bool met = listed && needs_are_met(outline);
    struct probed_graph *probed = NULL;
    struct names names = names_of_call(NULL);

    recorder_wait_for_room(shadow->context);
    recorder_lock();
    bool described = describe_graph(shadow);
    enum plan_scope scope = described ? choose_scope(shadow, &names) : PLAN_DOWNLOADS;
    recorder_unlock();
    if (!described)
        return NULL;
    if (!(listed ? met : needs_are_met(outline)))
        heed_unmet_needs(shadow, &names);
    if (!in_own_context)
        give_up_probing(shadow, &names);
    else if (may_probe && create_event(shadow))
        probed = shadow_prepare(shadow, scope);
    queue_replay(shadow, probed, stream, &names, bracket);
    bracket->runs_probed_exec = probed && probed->exec && bracket->entry && bracket->entry->plan;
    return bracket->runs_probed_exec ? probed->exec : NULL;
}

static void forget_refused_launch(const struct bracket *bracket)
{
    recorder_lock();
    note_attempt(bracket->entry->graph, bracket->entry->step, &bracket->entry->names);
    replays -= replays == bracket->moment.replay;
    recorder_unlock();
}

static CUresult launch_recorded(const struct call *call, CUgraphExec exec, CUstream stream,
                                struct shadow *shadow, const struct context *context)
{
    CUstream explicit = explicit_stream(call, stream);
    struct bracket bracket = {.shadow = shadow};
    bool in_own_context = context == shadow->context;
    bool pushed = in_own_context && context_enter(context);
    bool locks_out = would_lock_host_out(shadow->mirror.outline);
    bool may_probe = in_own_context && context->has_probes && !locks_out;
    CUgraphExec probed = begin_replay(shadow, in_own_context, may_probe, explicit, &bracket);
    bool brackets = bracket.entry && may_probe;
    bool opened = brackets && bracket_open(&bracket);
    /* If it does not go in, nothing of the program's has. */
    bool launched =
        opened && probed &&
        recorder_check(driver.cuGraphLaunch(probed, explicit), "launch a graph with probes");

    context_leave(pushed);
    if (locks_out && (bracket.asserts.count || shadow->has_node_asserts))
        recorder_stop(NO_ASSERT_BESIDE_MANAGED);
    CUresult result = launched ? CUDA_SUCCESS : REAL(call, cuGraphLaunch)(exec, stream);

    stream_heed_answer(STREAM_RUNNING, result);
    pushed = in_own_context && context_enter(context);
    if (opened && result != CUDA_SUCCESS)
        bracket_undo(&bracket);
    if (bracket.entry) {
        bracket.entry->correlation = tracing_correlation();
        bool closed = opened && (launched || !probed) && bracket_close(&bracket);

        if (result != CUDA_SUCCESS)
            forget_refused_launch(&bracket);
        entry_give_up(bracket.entry, result, brackets && !closed);
    }
    if (in_own_context && shadow->last_launch && result == CUDA_SUCCESS)
        become_last_launch(shadow, explicit);
    context_leave(pushed);
    return result;
}

CUresult replay_launch(const struct call *call, CUgraphExec exec, CUstream stream)
{
    struct shadow *shadow = shadow_find(exec);
    struct context *context;
    CUresult result;

    if (shadow)
        pthread_mutex_lock(&shadow->in_use);
    enum stream_use use = stream_use(explicit_stream(call, stream), &context);

    if (shadow)
        follow_last_launch(shadow, explicit_stream(call, stream), use);
    if (shadow && use == STREAM_RUNNING && recorder_is_running()) {
        result = launch_recorded(call, exec, stream, shadow, context);
    } else {
        result = REAL(call, cuGraphLaunch)(exec, stream);
        stream_heed_answer(use, result);
        if (use == STREAM_RUNNING && result == CUDA_SUCCESS)
            recorder_note(gap_record("a graph was launched whose instantiation was not seen"));
    }
    if (shadow)
        pthread_mutex_unlock(&shadow->in_use);
    return result;
}
