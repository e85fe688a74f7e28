#include "shim/selection.h"

#include "shim/arming.h"
#include "shim/message.h"
#include "shim/recorder.h"
#include "shim/settings.h"

static const struct marks *marks;

/* The step that the window counts as its first; 0 while the program has yet to arm. */
static uint64_t arming_step;

void selection_start(const struct marks *preloads)
{
    marks = preloads;
    arming_step = settings.waits_for_arming ? 0 : 1;
    if (arming_signal(settings.arming) && !marks->hears_signal(arming_signal(settings.arming)))
        shim_say("the program has taken the signal that PHASESHIM_ARM names; use the other one, or "
                 "phaseshim.arm().");
}

static void heed_arming(uint64_t step)
{
    if (!marks->take_arming())
        return;
    cJSON *record = report_record("arm");

    arming_step = step;
    json_put(record, "step", json_count(step));
    recorder_note_locked(record);
}

static bool is_probed(uint64_t step)
{
    uint64_t counted = step - arming_step + 1;

    return settings.level >= LEVEL_DIGEST && arming_step && step >= arming_step &&
           counted >= settings.first_step && counted <= settings.last_step &&
           (counted - settings.first_step) % settings.every == 0;
}

/* Counted like the window, so that two runs recheck in the same steps. A window's first steps are
 * probed in full, even if it is not the first. */
static bool rechecks(uint64_t step)
{
    uint64_t probed_before = (step - arming_step + 1 - settings.first_step) / settings.every;

    return probed_before < settings.recheck || probed_before % settings.recheck == 0;
}

static enum plan_scope scope_for(const struct names *names, uint64_t step)
{
    if (settings.ranges && !names->in_selected_range)
        return PLAN_RANGES;
    return rechecks(step) ? PLAN_ALL : PLAN_AWAKE;
}

enum plan_scope selection_for_work(const struct work *work, uint64_t step)
{
    /* A download may still belong to the step before the request. */
    if (work->op.kind != OP_DOWNLOAD)
        heed_arming(step);
    return is_probed(step) ? scope_for(&work->names, step) : PLAN_DOWNLOADS;
}

enum plan_scope selection_for_replay(const struct names *names, uint32_t graph, uint64_t first_step,
                                     uint64_t last_step)
{
    heed_arming(first_step);
    if (settings.graphs && !spans_hold(settings.graphs, graph))
        return PLAN_DOWNLOADS;
    for (uint64_t step = first_step; step <= last_step; step++)
        if (is_probed(step))
            return scope_for(names, step);
    return PLAN_DOWNLOADS;
}

bool selection_takes(enum plan_scope scope, const struct work *work, const struct region *region)
{
    if (scope == PLAN_DOWNLOADS || region->watched)
        return scope != PLAN_DOWNLOADS;
    return (scope != PLAN_RANGES || work->names.in_selected_range) &&
           (work->kernel ? work->kernel->selected : !settings.skips_copies);
}
