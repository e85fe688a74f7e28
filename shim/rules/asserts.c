#include "shim/rules/asserts.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "phase/monitor.h"
#include "shim/message.h"
#include "shim/recorder.h"
#include "shim/rules/rules.h"
#include "shim/settings.h"
#include "shim/violations.h"

/* The sites that are no kernel's id. */
#define GRAPH_SITE UINT32_MAX
#define TRANSFER_SITE (UINT32_MAX - 1)

struct trigger {
    uint32_t count;
    struct {
        uint16_t transition;
        uint8_t machine;
        uint8_t range;
    } matches[PROBE_TRANSITIONS];
};

struct known_kernel {
    struct range id;
    const char *name;
    const struct trigger *trigger;
};

static struct rules rules;
static struct range_map known_kernels;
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

    for (uint32_t i = 0; i < machine->transition_count; i++) {
        const struct rule_transition *transition = &machine->transitions[i];
        cJSON *object = json_put(transitions, NULL, cJSON_CreateObject());

        json_put(object, "on", json_text(rule_event_names[transition->on]));
        json_put(object, "pattern", json_text(transition->pattern));
        json_put(object, "line", json_count(transition->line));
    }
    recorder_lock();
    violations_announce(record);
    if (!machine->waits_for_replay)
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
    const struct known_kernel *known = range_map_find(&known_kernels, site, 1);
    recorder_unlock();
    if (known)
        return known->name;
    return site == GRAPH_SITE ? "graph launch" : "copy or memset";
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

static bool has_room(uint32_t count)
{
    if (count == PROBE_TRANSITIONS)
        recorder_stop("more than %d transitions of the rules fire on one operation; use fewer",
                      PROBE_TRANSITIONS);
    return count < PROBE_TRANSITIONS;
}

static void add_matches(struct trigger *trigger, enum rule_event on, uint32_t range,
                        bool (*matches)(const struct rule_transition *, const void *),
                        const void *event)
{
    for (uint32_t m = 0; m < rules.machine_count; m++)
        for (uint32_t t = 0; t < rules.machines[m].transition_count; t++) {
            const struct rule_transition *transition = &rules.machines[m].transitions[t];

            if (transition->on != on || !matches(transition, event) || !has_room(trigger->count))
                continue;
            trigger->matches[trigger->count].transition = (uint16_t)t;
            trigger->matches[trigger->count].machine = (uint8_t)m;
            trigger->matches[trigger->count++].range = (uint8_t)range;
        }
}

static int compare_triggers(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct trigger));
}

/* However many events there are, few triggers differ. */
static const struct trigger *keep(const struct trigger *trigger)
{
    static void *kept;

    if (!trigger->count)
        return NULL;
    struct trigger **found = tfind(trigger, &kept, compare_triggers);
    struct trigger *copy = found ? NULL : malloc(sizeof *copy);

    if (copy)
        found = tsearch(memcpy(copy, trigger, sizeof *copy), &kept, compare_triggers);
    if (found)
        return *found; // NOLINT(clang-analyzer-unix.Malloc): the tree holds the copy.
    free(copy);
    recorder_stop(OUT_OF_MEMORY);
    return NULL;
}

static bool matches_name(const struct rule_transition *transition, const void *name)
{
    return globs_match(transition->pattern, name);
}

const struct trigger *asserts_for_ranges(const char *const *names, uint32_t count)
{
    struct trigger trigger = {0};

    for (uint32_t i = 0; i < count; i++)
        add_matches(&trigger, ON_RANGE, i + 1, matches_name, names[i]);
    return keep(&trigger);
}

struct graph_event {
    const struct graph_outline *outline;
    uint32_t number;
};

static bool matches_graph(const struct rule_transition *transition, const void *closure)
{
    const struct graph_event *event = closure;

    if (transition->graph)
        return transition->graph == event->number;
    bool matches = strcmp(transition->pattern, "*") == 0;

    for (uint32_t i = 0; !matches && i < event->outline->node_count; i++) {
        const struct work *work = event->outline->works[i];

        matches = work && work->kernel && matches_name(transition, work->kernel->name);
    }
    return matches;
}

const struct trigger *asserts_for_graph(const struct graph_outline *outline, uint32_t number)
{
    struct trigger trigger = {0};

    add_matches(&trigger, ON_GRAPH, 0, matches_graph, &(struct graph_event){outline, number});
    return keep(&trigger);
}

static const struct trigger *trigger_of(const struct kernel *kernel)
{
    if (!rules.machine_count || !kernel)
        return NULL;
    struct known_kernel *known = range_map_find(&known_kernels, kernel->id, 1);
    struct trigger trigger = {0};

    if (known)
        return known->trigger;
    add_matches(&trigger, ON_KERNEL, 0, matches_name, kernel->name);
    const struct trigger *kept = keep(&trigger);

    known = malloc(sizeof *known);
    if (known)
        *known = (struct known_kernel){{kernel->id, 1}, kernel->name, kept};
    if (!known || !range_map_put(&known_kernels, known))
        recorder_stop(OUT_OF_MEMORY);
    return kept;
}

bool asserts_concern(const struct work *work)
{
    return work && (work->names.opens || trigger_of(work->kernel));
}

static void note_match(const struct rule_machine *machine, struct rule_transition *transition)
{
    transition->matched = true;
    recorder_note_locked(
        matched_record(machine_id(machine), (uint32_t)(transition - machine->transitions)));
}

static void fire(const struct trigger *trigger, struct probe_asserts *asserts)
{
    for (uint32_t i = 0; trigger && i < trigger->count; i++) {
        const struct rule_machine *machine = &rules.machines[trigger->matches[i].machine];
        struct rule_transition *transition = &machine->transitions[trigger->matches[i].transition];

        if (machine->muted || (machine->waits_for_replay && !has_replayed) ||
            !has_room(asserts->count))
            continue;
        if (!transition->matched)
            note_match(machine, transition);
        asserts->transitions[asserts->count++] = (struct probe_transition){
            {(uint32_t)transition->expected, (uint32_t)(transition->expected >> 32)},
            trigger->matches[i].machine,
            transition->next,
            machine->traps,
            trigger->matches[i].range,
        };
    }
}

static void fire_at(uint32_t site, const struct trigger *ranges, const struct trigger *own,
                    struct probe_asserts *asserts)
{
    asserts->count = 0;
    asserts->action = ASSERT_MOVE;
    asserts->site = site;
    fire(ranges, asserts);
    fire(own, asserts);
}

void asserts_fire_work(const struct work *work, struct probe_asserts *asserts)
{
    fire_at(work->kernel ? work->kernel->id : TRANSFER_SITE, work->names.opens,
            trigger_of(work->kernel), asserts);
}

void asserts_fire_launch(const struct trigger *ranges, const struct trigger *graph,
                         struct probe_asserts *asserts)
{
    fire_at(GRAPH_SITE, ranges, graph, asserts);
}

void asserts_give_up(struct probe_asserts *asserts, const char *reason)
{
    asserts->action = ASSERT_MUTE;
    for (uint32_t i = 0; i < asserts->count; i++)
        mute(&rules.machines[asserts->transitions[i].machine], reason);
}
