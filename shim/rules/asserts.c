#include "shim/rules/asserts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/message.h"
#include "shim/recorder.h"
#include "shim/rules/rules.h"
#include "shim/settings.h"
#include "shim/violations.h"

#define GRAPH_SITE UINT32_MAX

/* The transitions that one event matches. */
struct trigger {
    struct range id;
    const char *name;
    uint32_t count;
    struct {
        uint16_t machine;
        uint16_t transition;
    } matches[PROBE_TRANSITIONS];
};

static struct rules rules;
static struct range_map kernel_triggers;
static bool has_replayed;

/* The rules' machines have the report's first ids. */
static uint32_t machine_id(const struct rule_machine *machine)
{
    return (uint32_t)(machine - rules.machines) + 1;
}

/* Needs the lock. */
static void mute(struct rule_machine *machine, const char *reason)
{
    char gap[400];

    if (machine->muted)
        return;
    machine->muted = true;
    snprintf(gap, sizeof gap, "its rules for machine \"%.80s\" were not applied in full: %s",
             machine->name, reason);
    shim_say("phase machine \"%.80s\" is no longer checked: %s. The program runs on.",
             machine->name, reason);
    recorder_note_locked(gap_record(gap));
}

static void describe_machine(struct rule_machine *machine)
{
    cJSON *record = machine_record(machine->name, "rules");
    cJSON *transitions = json_put(record, "transitions", cJSON_CreateArray());
    bool has_ranges = false;

    for (uint32_t i = 0; i < machine->transition_count; i++) {
        const struct rule_transition *transition = &machine->transitions[i];
        cJSON *object = json_put(transitions, NULL, cJSON_CreateObject());

        json_put(object, "on", json_text(rule_event_names[transition->on]));
        json_put(object, "pattern", json_text(transition->pattern));
        json_put(object, "line", json_count(transition->line));
        has_ranges |= transition->on == ON_RANGE;
    }
    recorder_lock();
    violations_announce(record);
    if (has_ranges)
        mute(machine, "it fires on an NVTX range, and ranges are not recorded");
    else if (!machine->waits_for_replay)
        recorder_note_locked(armed_record(machine_id(machine)));
    recorder_unlock();
}

static void refuse_rules(const struct json_source *source)
{
    char line[24] = "";
    char gap[800];

    if (source->problem_line)
        snprintf(line, sizeof line, ", line %u", source->problem_line);
    shim_say("PHASESHIM_RULES is not applied: %.300s%s: %s. The program runs on.", settings.rules,
             line, source->problem);
    snprintf(gap, sizeof gap, "its rules were not applied: %.300s%s: %s", settings.rules, line,
             source->problem);
    recorder_note(gap_record(gap));
}

void asserts_start(void)
{
    struct json_source source;

    if (!settings.rules)
        return;
    if (!json_source_read(settings.rules, &source) || !rules_decode(&source, &rules))
        refuse_rules(&source);
    json_source_free(&source);
    for (uint32_t m = 0; m < rules.machine_count; m++)
        describe_machine(&rules.machines[m]);
}

size_t asserts_log_bytes(void)
{
    return rules.machine_count * sizeof(struct phase_log);
}

static const char *site_name(const struct machine *machine, uint32_t site)
{
    (void)machine;
    recorder_lock();
    const struct trigger *trigger = range_map_find(&kernel_triggers, site, 1);
    recorder_unlock();
    return trigger ? trigger->name : "graph launch";
}

static const char *phase_name(const struct machine *machine, int32_t phase)
{
    const struct rule_machine *rule = &rules.machines[machine->id - 1];

    return (uint32_t)phase < rule->phase_count ? rule->phases[phase] : NULL;
}

bool asserts_watch_logs(struct phase_log *logs)
{
    for (uint32_t m = 0; m < rules.machine_count; m++) {
        struct machine *machine = malloc(sizeof *machine);

        if (!machine)
            return false;
        *machine = (struct machine){
            .name = rules.machines[m].name,
            .log = &logs[m],
            .site_name = site_name,
            .phase_name = phase_name,
            .id = machine_id(&rules.machines[m]),
        };
        monitor_add(machine);
    }
    return true;
}

void asserts_note_replay(void)
{
    for (uint32_t m = 0; !has_replayed && m < rules.machine_count; m++)
        if (rules.machines[m].waits_for_replay && !rules.machines[m].muted)
            recorder_note_locked(armed_record(machine_id(&rules.machines[m])));
    has_replayed = true;
}

static void find_matches(struct trigger *trigger,
                         bool (*matches)(const struct rule_transition *, const void *),
                         const void *event)
{
    for (uint32_t m = 0; m < rules.machine_count; m++)
        for (uint32_t t = 0; t < rules.machines[m].transition_count; t++) {
            if (!matches(&rules.machines[m].transitions[t], event))
                continue;
            if (trigger->count == PROBE_TRANSITIONS) {
                recorder_stop("more than %d transitions of the rules match %.200s; use fewer",
                              PROBE_TRANSITIONS, trigger->name);
                return;
            }
            trigger->matches[trigger->count].machine = (uint16_t)m;
            trigger->matches[trigger->count++].transition = (uint16_t)t;
        }
}

static bool matches_kernel(const struct rule_transition *transition, const void *name)
{
    return transition->on == ON_KERNEL && globs_match(transition->pattern, name);
}

/* NULL if it fires nothing. */
static const struct trigger *trigger_of(const struct kernel *kernel)
{
    if (!rules.machine_count || !kernel)
        return NULL;
    struct trigger *trigger = range_map_find(&kernel_triggers, kernel->id, 1);

    if (trigger)
        return trigger->count ? trigger : NULL;
    trigger = malloc(sizeof *trigger);
    if (trigger) {
        *trigger = (struct trigger){.id = {kernel->id, 1}, .name = kernel->name};
        find_matches(trigger, matches_kernel, kernel->name);
    }
    if (trigger && range_map_put(&kernel_triggers, trigger))
        return trigger_of(kernel);
    recorder_stop(OUT_OF_MEMORY);
    return NULL;
}

bool asserts_concern(const struct kernel *kernel)
{
    return trigger_of(kernel) != NULL;
}

static void note_match(const struct rule_machine *machine, struct rule_transition *transition)
{
    cJSON *record = report_record("matched");

    transition->matched = true;
    json_put(record, "machine", json_count(machine_id(machine)));
    json_put(record, "transition", json_count((uint64_t)(transition - machine->transitions)));
    recorder_note_locked(record);
}

static void fire(const struct trigger *trigger, struct probe_asserts *asserts)
{
    asserts->count = 0;
    asserts->action = ASSERT_MOVE;
    asserts->site = trigger ? (uint32_t)trigger->id.base : NO_SITE;
    for (uint32_t i = 0; trigger && i < trigger->count; i++) {
        const struct rule_machine *machine = &rules.machines[trigger->matches[i].machine];
        struct rule_transition *transition = &machine->transitions[trigger->matches[i].transition];

        if (machine->muted || (machine->waits_for_replay && !has_replayed))
            continue;
        if (!transition->matched)
            note_match(machine, transition);
        asserts->transitions[asserts->count++] = (struct probe_transition){
            {(uint32_t)transition->expected, (uint32_t)(transition->expected >> 32)},
            (uint8_t)trigger->matches[i].machine,
            transition->next,
            machine->traps,
        };
    }
}

void asserts_for_kernel(const struct kernel *kernel, struct probe_asserts *asserts)
{
    fire(trigger_of(kernel), asserts);
}

struct graph_event {
    const struct graph_outline *outline;
    uint32_t number;
};

static bool matches_graph(const struct rule_transition *transition, const void *closure)
{
    const struct graph_event *event = closure;

    if (transition->on != ON_GRAPH || transition->graph)
        return transition->on == ON_GRAPH && transition->graph == event->number;
    bool matches = strcmp(transition->pattern, "*") == 0;

    for (uint32_t i = 0; !matches && i < event->outline->node_count; i++) {
        const struct work *work = event->outline->works[i];

        matches = work && work->kernel && globs_match(transition->pattern, work->kernel->name);
    }
    return matches;
}

void asserts_for_graph(const struct graph_outline *outline, uint32_t number,
                       struct probe_asserts *asserts)
{
    struct trigger trigger = {.id = {GRAPH_SITE, 1}, .name = "a graph launch"};

    find_matches(&trigger, matches_graph, &(struct graph_event){outline, number});
    fire(&trigger, asserts);
}

void asserts_give_up(struct probe_asserts *asserts, const char *reason)
{
    asserts->action = ASSERT_MUTE;
    for (uint32_t i = 0; i < asserts->count; i++)
        mute(&rules.machines[asserts->transitions[i].machine], reason);
}
