#include "shim/graph/bracket.h"

#include "shim/checkers.h"
#include "shim/probe_launch.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"

static bool launch(const struct bracket *bracket, struct probe_many *probe)
{
    return probe_launch(bracket->shadow->context, probe, bracket->entry->stream);
}

/* Launches full probes, and leaves the last tasks in `probe`. Its duties go with the first. */
static bool add_tasks_around(const struct bracket *bracket, enum phase phase,
                             struct probe_many *probe)
{
    const struct plan *plan = bracket->entry->plan;

    for (uint32_t i = 0;
         plan && plan->placing == PLAN_AROUND && !plan_is_empty(plan) && i < plan->count; i++) {
        if (probe->header.task_count + MAX_REGIONS > PROBE_MANY_TASKS) {
            if (!launch(bracket, probe))
                return false;
            probe->header = entry_probe_header(bracket->entry, 0);
        }
        plan_add_tasks(plan, i, phase, probe);
    }
    return true;
}

static bool assert_ahead(const struct bracket *bracket)
{
    const struct graph_outline *outline = bracket->shadow->mirror.outline;
    struct probe_many probe;
    bool has_waited = false;

    for (uint32_t i = 0; i < outline->node_count; i++) {
        has_waited |= waits_for_outside(outline->nodes[i].type);
        if (!outline->works[i])
            continue;
        probe.header = (struct probe_header){.moment = bracket->moment};
        probe.header.moment.step += outline->nodes[i].steps_in;
        recorder_lock();
        asserts_fire_work(outline->works[i], &probe.header.asserts);
        if (outline->nodes[i].conditional)
            asserts_give_up(&probe.header.asserts, "it fires inside a conditional node");
        else if (has_waited)
            asserts_give_up(&probe.header.asserts,
                            "it fires after a wait in a graph that runs without probes");
        recorder_unlock();
        if (probe.header.asserts.count && !launch(bracket, &probe))
            return false;
    }
    return true;
}

/* A capture may span devices, and another context's memory is out of reach. */
static bool tell_checker(const struct bracket *bracket, const struct checker_update *update)
{
    const struct context *context = bracket->shadow->context;

    recorder_lock();
    checkers_note_update(update->machine);
    recorder_unlock();
    return update->context != (uintptr_t)context->place.context ||
           probe_tell_checker(context, update->state, bracket->moment, bracket->entry->stream);
}

bool bracket_open(const struct bracket *bracket)
{
    const struct shadow *shadow = bracket->shadow;
    const struct queue_entry *entry = bracket->entry;
    const struct graph_outline *outline = shadow->mirror.outline;
    struct probe_many probe;

    probe.header = entry_probe_header(entry, DUTY_ENTER);
    probe.header.moment = bracket->moment;
    probe.header.asserts = bracket->asserts;
    if (bracket->runs_probed_exec) {
        probe.header.duties |= DUTY_OPEN_GRAPH;
        probe.header.graph_slot = (uint32_t)entry->plan->graph_slot;
    }
    if (!add_tasks_around(bracket, PHASE_BEFORE, &probe) ||
        (!probe_is_idle(&probe) && !launch(bracket, &probe)))
        return false;
    for (uint32_t i = 0; i < outline->checker_count; i++)
        if (!tell_checker(bracket, &outline->checkers[i]))
            return false;
    return bracket->runs_probed_exec || !shadow->has_node_asserts || assert_ahead(bracket);
}

bool bracket_close(const struct bracket *bracket)
{
    struct probe_many probe;

    if (!bracket->entry->plan)
        return true;
    probe.header = entry_probe_header(bracket->entry, 0);
    if (!add_tasks_around(bracket, PHASE_AFTER, &probe))
        return false;
    probe.header.duties = DUTY_LEAVE | DUTY_PUBLISH;
    return launch(bracket, &probe);
}

void bracket_undo(const struct bracket *bracket)
{
    const struct shadow *shadow = bracket->shadow;
    struct probe_many probe;

    if (shadow->has_node_asserts) {
        recorder_stop("the driver refused a graph launch whose asserts had been made");
    } else if (bracket->asserts.count) {
        probe.header = (struct probe_header){.asserts = bracket->asserts};
        probe.header.asserts.action = ASSERT_UNDO;
        launch(bracket, &probe);
    }
}
