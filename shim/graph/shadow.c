#include "shim/graph/shadow.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/needs.h"
#include "shim/recorder.h"

#define UNREADABLE "the nodes of a graph could not be read"

static struct range_map shadows;

struct shadow *shadow_find(CUgraphExec exec)
{
    recorder_lock();
    struct shadow *shadow = range_map_find(&shadows, (uintptr_t)exec, 1);
    recorder_unlock();
    return shadow;
}

struct shadow *shadow_take(CUgraphExec exec)
{
    recorder_lock();
    struct shadow *shadow = range_map_take(&shadows, (uintptr_t)exec, 1);
    recorder_unlock();
    return shadow;
}

void shadow_put_back(struct shadow *shadow)
{
    recorder_lock();
    bool stored = range_map_put(&shadows, shadow);
    recorder_unlock();
    if (!stored)
        recorder_stop(OUT_OF_MEMORY);
}

static void discard_content(struct shadow *shadow)
{
    for (enum plan_scope scope = 0; scope < PLAN_SCOPE_COUNT; scope++)
        probed_discard(&shadow->probed[scope], shadow->context);
    mirror_free(&shadow->mirror, shadow->context->gone);
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    CUstreamCaptureMode mode = capture_mode_relax();

    discard_content(shadow);
    if (shadow->last_launch && !shadow->context->gone)
        driver.cuEventDestroy_v2(shadow->last_launch);
    capture_mode_restore(mode);
    pthread_mutex_destroy(&shadow->in_use);
    free(shadow);
}

static void note_instantiation(const struct shadow *shadow)
{
    cJSON *record = report_record("instantiate");

    json_put(record, "graph", json_count(shadow->mirror.outline->id));
    json_put(record, "number", json_count(shadow->number));
    recorder_note(record);
}

void shadow_create(CUgraphExec exec, CUgraph graph, uint64_t flags)
{
    static atomic_uint instantiations;

    /* A context that died took its execs along, and this handle may have been one of them. */
    shadow_destroy(shadow_take(exec));
    struct context *context = recorder_is_running() ? context_current() : NULL;

    if (!context)
        return;
    struct shadow *shadow = malloc(sizeof *shadow);
    if (!shadow) {
        recorder_stop(OUT_OF_MEMORY);
        return;
    }
    *shadow = (struct shadow){
        .handle = handle_range(exec),
        .context = context,
        .flags = flags,
        .number = ++instantiations,
    };
    pthread_mutex_init(&shadow->in_use, NULL);
    CUstreamCaptureMode mode = capture_mode_relax();

    if (mirror_create(&shadow->mirror, graph, context->place, flags))
        note_instantiation(shadow);
    else
        recorder_stop(UNREADABLE);
    capture_mode_restore(mode);
    shadow_put_back(shadow);
}

struct change {
    struct shadow *shadow;
    CUstreamCaptureMode mode;
    uint32_t old_id;
};

/* False if there is nothing to change. Once the recording has stopped, no probed exec runs. */
static bool begin_change(CUgraphExec exec, struct change *change)
{
    struct shadow *shadow = shadow_find(exec);

    if (!shadow)
        return false;
    pthread_mutex_lock(&shadow->in_use);
    *change = (struct change){shadow, capture_mode_relax(), 0};
    if (recorder_is_running()) {
        change->old_id = shadow->mirror.outline->id;
        return true;
    }
    discard_content(shadow);
    capture_mode_restore(change->mode);
    pthread_mutex_unlock(&shadow->in_use);
    return false;
}

static void end_change(const struct change *change, bool mirrored)
{
    struct shadow *shadow = change->shadow;

    if (!mirrored)
        recorder_stop(UNREADABLE);
    else if (shadow->mirror.outline->id != change->old_id)
        note_instantiation(shadow);
    capture_mode_restore(change->mode);
    pthread_mutex_unlock(&shadow->in_use);
}

/* An outline that is still settled has not changed. */
static void outdate_probed(struct shadow *shadow)
{
    for (enum plan_scope scope = 0; !shadow->mirror.outline->works && scope < PLAN_SCOPE_COUNT;
         scope++)
        probed_outdate(&shadow->probed[scope]);
}

/* An exec holds references to its graph's user objects, and the program may wait for the old ones
 * to be released. So the probed exec that is in use follows at once, and the others go. */
static bool follow_update(struct shadow *shadow)
{
    struct probed_graph *used = &shadow->probed[shadow->last_scope];

    for (enum plan_scope scope = 0; scope < PLAN_SCOPE_COUNT; scope++)
        if (scope != shadow->last_scope)
            probed_discard(&shadow->probed[scope], shadow->context);
    probed_outdate(used);
    return !used->exec || (outline_settle(shadow->mirror.outline) &&
                           probed_prepare(used, shadow->last_scope, &shadow->mirror,
                                          shadow->context, shadow->flags));
}

void shadow_update(CUgraphExec exec, CUgraph graph)
{
    struct change change;

    if (!begin_change(exec, &change))
        return;
    struct shadow *shadow = change.shadow;

    end_change(&change,
               mirror_update(&shadow->mirror, graph, shadow->context->place, shadow->flags) &&
                   follow_update(shadow));
}

void shadow_enable(CUgraphExec exec, CUgraphNode node, bool enabled)
{
    struct change change;

    if (!begin_change(exec, &change))
        return;
    bool mirrored = mirror_enable(&change.shadow->mirror, node, enabled);

    outdate_probed(change.shadow);
    end_change(&change, mirrored);
}

void shadow_replace_child(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    struct change change;

    if (!begin_change(exec, &change))
        return;
    struct shadow *shadow = change.shadow;
    bool mirrored = mirror_replace_child(&shadow->mirror, node, child, shadow->context->place);

    outdate_probed(shadow);
    end_change(&change, mirrored);
}

void shadow_edit(CUgraphExec exec, struct node_edit edit)
{
    struct change change;

    if (begin_change(exec, &change)) {
        struct mirror *mirror = &change.shadow->mirror;

        if (edit.work) {
            recorder_lock();
            work_resolve(edit.work, change.shadow->context->place);
            recorder_unlock();
            edit.work->need = needs_note_work(edit.work);
        }
        /* Programs such as tinygrad set every node before each launch. */
        bool mirrored = mirror_has_edit(mirror, &edit) || mirror_edit(mirror, &edit);

        outdate_probed(change.shadow);
        end_change(&change, mirrored);
    }
    work_release(edit.work);
}

struct probed_graph *shadow_prepare(struct shadow *shadow, enum plan_scope scope)
{
    struct probed_graph *probed = &shadow->probed[scope];

    shadow->last_scope = scope;
    recorder_lock();
    bool ready = probed_is_current(probed, shadow->context->place);
    recorder_unlock();
    if (!ready) {
        CUstreamCaptureMode mode = capture_mode_relax();

        ready = probed_prepare(probed, scope, &shadow->mirror, shadow->context, shadow->flags);
        capture_mode_restore(mode);
    }
    if (!ready)
        recorder_stop(OUT_OF_MEMORY);
    return ready ? probed : NULL;
}
