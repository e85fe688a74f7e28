#include "shim/tracing/bypass.h"

#include <stdio.h>
#include <string.h>

#include "shim/lifetimes.h"
#include "shim/recorder.h"
#include "shim/tracing/late.h"

#define PAST_THE_HOOKS "the program calls %s past the shim's hooks"

static _Thread_local struct range being_released;

static void begin_release(const struct traced_call *call)
{
    being_released = (struct range){call->address, call->size};
    if (call->size)
        lifetime_begin_release(being_released, NULL);
    else
        being_released = lifetime_begin_free(call->address, NULL);
}

/* The shim's tables and clones no longer tell what is safe to read or to launch. */
static void give_up(const struct traced_call *call)
{
    if (!recorder_is_running())
        return;
    recorder_stop(PAST_THE_HOOKS, call->name);
    late_forgo_probes(NULL);
    recorder_wait_for_probes((struct range){0, UINT64_MAX}, NULL, false);
}

void bypass_begins(const struct traced_call *call)
{
    if (call->kind == TRACED_FREE)
        begin_release(call);
    else if (call->kind == TRACED_STATE_CHANGE)
        give_up(call);
    /* A capture also closes the legacy stream, and an event may be from before another's probe. */
    else if (call->kind == TRACED_STREAM_CHANGE)
        late_forgo_probes(strstr(call->name, "Destroy") ? call->stream : NULL);
    else if (call->kind != TRACED_LAUNCH)
        late_forgo_probes(NULL);
}

/* At once, so that a launch counts against the coverage even if no safe point follows. */
static void note_bypass(const struct traced_call *call)
{
    cJSON *record = report_record("bypass");

    json_put(record, "call", json_text(call->name));
    json_put(record, "correlation", json_count(call->correlation));
    recorder_note(record);
}

static void note_gap(atomic_bool *noted, const struct traced_call *call, const char *missed)
{
    char reason[256];

    if (atomic_exchange(noted, true))
        return;
    snprintf(reason, sizeof reason, PAST_THE_HOOKS ", so %s is not recorded", call->name, missed);
    recorder_note(gap_record(reason));
}

void bypass_ends(const struct traced_call *call)
{
    static atomic_bool graph_noted;
    static atomic_bool copy_noted;

    if (call->kind == TRACED_FREE)
        lifetime_end_release(being_released,
                             call->succeeded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    /* Captured work is found when its graph is instantiated. */
    if (!call->succeeded || call->captured || !recorder_is_running())
        return;
    switch (call->kind) {
    case TRACED_LAUNCH:
        note_bypass(call);
        late_note_launch(call);
        break;
    case TRACED_WRITE:
        note_bypass(call);
        break;
    case TRACED_GRAPH_LAUNCH:
        note_bypass(call);
        note_gap(&graph_noted, call, "what the graph does");
        break;
    case TRACED_COPY:
        note_bypass(call);
        note_gap(&copy_noted, call, "what the host may read");
        break;
    default:
        break;
    }
}
