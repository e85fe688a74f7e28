#include "shim/checkers.h"

#include <stdlib.h>

#include "shim/probe_launch.h"
#include "shim/recorder.h"
#include "shim/steps.h"
#include "shim/violations.h"

/* Those that are armed, until their first update. Each item is a bare range, of the machine's id.
 */
static struct range_map awaiting_update;

static void add_checker(struct machine *machine)
{
    /* The probes are loaded now, since an update must not wait for the device. */
    if (recorder_is_running())
        context_current();
    cJSON *record = machine_record(machine->name, "checker");

    recorder_lock();
    machine->id = violations_announce(record);
    recorder_unlock();
    monitor_add(machine);
}

static void note_armed(const struct machine *machine)
{
    struct range *awaiting = malloc(sizeof *awaiting);

    recorder_lock();
    recorder_note_locked(armed_record(machine->id));
    if (awaiting) {
        *awaiting = (struct range){machine->id, 1};
        range_map_put(&awaiting_update, awaiting);
    }
    recorder_unlock();
}

void checkers_note_update(uint32_t machine)
{
    struct range *awaiting = range_map_take(&awaiting_update, machine, 1);

    if (awaiting)
        recorder_note_locked(matched_record(machine, 0));
    free(awaiting);
}

static struct queue_entry *queue_fence(const struct machine *machine, struct context *context,
                                       CUstream stream)
{
    recorder_lock();
    checkers_note_update(machine->id);
    struct plan *plan =
        plan_create(&(struct plan_request){.place = context->place, .scope = PLAN_DOWNLOADS});
    struct queue_entry *entry = plan ? recorder_open_entry(ENTRY_FENCE) : NULL;

    if (entry) {
        entry->stream = stream;
        recorder_attach_frame(entry, context, plan);
    }
    recorder_unlock();
    if (!plan)
        recorder_stop(OUT_OF_MEMORY);
    plan_release(plan);
    return entry;
}

/* A frame behind the update keeps the report from being called whole before the update has run. */
static void follow_update(const struct machine *machine, void *stream)
{
    struct context *context = recorder_is_running() ? context_current() : NULL;
    struct queue_entry *entry =
        context && context->has_probes
            ? queue_fence(machine, context, stream ? stream : CU_STREAM_LEGACY)
            : NULL;
    struct probe_many probe;

    if (!entry)
        return;
    probe.header = entry_probe_header(entry, DUTY_PUBLISH);
    entry_give_up(entry, CUDA_SUCCESS,
                  entry->plan && !probe_launch(context, &probe, entry->stream));
}

static struct moment now(void)
{
    recorder_lock();
    struct moment moment = {(uint32_t)(steps.step + steps.ended), replays, false};
    recorder_unlock();
    return moment;
}

const struct shim_link *checkers_link(void *(*find)(const char *))
{
    static struct shim_link link = {
        NULL, add_checker, monitor_remove, monitor_poll, note_armed, follow_update, now,
    };

    link.find = find;
    monitor_expect_sink();
    return &link;
}
