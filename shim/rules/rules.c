#include "shim/rules/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/probe.h"
#include "report/records.h"

enum { RULES_SCHEMA = 1, MAX_TRANSITIONS = 1024 };

const char *const rule_event_names[] = {"kernel", "graph", "range"};

static const cJSON *find(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const cJSON *require(struct json_source *source, const cJSON *object, const char *what,
                            const char *key)
{
    const cJSON *item = find(object, key);

    if (!item)
        json_source_refuse(source, object, "%s has no \"%s\"", what, key);
    return item;
}

static void *check_allocation(struct json_source *source, void *memory)
{
    if (!memory)
        json_source_refuse(source, NULL, "out of memory");
    return memory;
}

static bool is_whole_number(const cJSON *item)
{
    return cJSON_IsNumber(item) && item->valuedouble == item->valueint;
}

/* A name may be written as a number. For the caller to free; NULL after a complaint. */
static char *read_name(struct json_source *source, const cJSON *item, const char *what)
{
    char digits[16];

    if (is_whole_number(item)) {
        snprintf(digits, sizeof digits, "%d", item->valueint);
        return check_allocation(source, strdup(digits));
    }
    if (cJSON_IsString(item) && item->valuestring[0])
        return check_allocation(source, strdup(item->valuestring));
    if (item)
        json_source_refuse(source, item, "%s must be a string that is not empty", what);
    return NULL;
}

/* Leaves `second` as it is if the key is absent. */
static bool read_choice(struct json_source *source, const cJSON *object, const char *key,
                        const char *const words[2], bool *second)
{
    const cJSON *item = find(object, key);
    int choice = name_index(words, 2, cJSON_GetStringValue(item));

    if (item && choice < 0)
        return json_source_refuse(source, item, "\"%s\" must be \"%s\" or \"%s\"", key, words[0],
                                  words[1]);
    *second = item ? choice : *second;
    return true;
}

static bool read_traps(struct json_source *source, const cJSON *object, bool *traps)
{
    return read_choice(source, object, "on_violation", (const char *const[]){"record", "trap"},
                       traps);
}

static int phase_index(const struct rule_machine *machine, const char *name)
{
    return name_index((const char *const *)machine->phases, (int)machine->phase_count, name);
}

/* Gives the phase's index, or -1 after a complaint. */
static int declare_phase(struct json_source *source, const cJSON *item,
                         struct rule_machine *machine)
{
    char *name = read_name(source, item, "a phase");
    int index = phase_index(machine, name);

    if (name && index < 0 && machine->phase_count < MAX_PHASES) {
        machine->phases[machine->phase_count] = name;
        return (int)machine->phase_count++;
    }
    if (name && index < 0)
        json_source_refuse(source, item, "a machine can have %d phases at most", MAX_PHASES);
    free(name);
    return index;
}

static bool expect_phase(struct json_source *source, const cJSON *item,
                         const struct rule_machine *machine, struct rule_transition *transition)
{
    char *name = read_name(source, item, "a phase");
    int index = phase_index(machine, name);
    char known[200] = "";

    for (uint32_t i = 0; index < 0 && i < machine->phase_count; i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 machine->phases[i]);
    if (index >= 0)
        transition->expected |= UINT64_C(1) << index;
    else if (name)
        json_source_refuse(source, item,
                           "unknown phase \"%.60s\": it is neither \"initial\" nor any \"next\" "
                           "of this machine, which has: %s",
                           name, known);
    free(name);
    return index >= 0;
}

static bool read_expected(struct json_source *source, const cJSON *object,
                          const struct rule_machine *machine, struct rule_transition *transition)
{
    const cJSON *expected = require(source, object, "a transition", "expect");
    const cJSON *item;

    if (!cJSON_IsArray(expected))
        return expect_phase(source, expected, machine, transition);
    if (!expected->child)
        return json_source_refuse(source, expected, "\"expect\" lists no phase");
    cJSON_ArrayForEach(item, expected)
    {
        if (!expect_phase(source, item, machine, transition))
            return false;
    }
    return true;
}

static bool read_event(struct json_source *source, const cJSON *object,
                       struct rule_transition *transition)
{
    const cJSON *on = require(source, object, "a transition", "on");

    if (!on || !json_source_check_keys(source, on, "\"on\"", "kernel graph range"))
        return false;
    if (cJSON_GetArraySize(on) != 1)
        return json_source_refuse(source, on, "\"on\" takes just one of: kernel graph range");
    const cJSON *value = on->child;

    transition->on = name_index(rule_event_names, RULE_EVENT_COUNT, value->string);
    if (transition->on == ON_GRAPH && cJSON_IsNumber(value)) {
        if (!is_whole_number(value) || value->valueint < 1)
            return json_source_refuse(source, value, "graphs are numbered from 1");
        transition->graph = (uint32_t)value->valueint;
    }
    transition->pattern = transition->on == ON_GRAPH && cJSON_IsTrue(value)
                              ? check_allocation(source, strdup("*"))
                              : read_name(source, value, "a pattern");
    return transition->pattern != NULL;
}

static bool read_transition(struct json_source *source, const cJSON *object,
                            struct rule_machine *machine)
{
    struct rule_transition *transition = &machine->transitions[machine->transition_count++];

    if (!json_source_check_keys(source, object, "a transition", "on expect next") ||
        !read_event(source, object, transition))
        return false;
    int next = declare_phase(source, require(source, object, "a transition", "next"), machine);

    transition->next = (uint8_t)next;
    transition->line = json_source_line(source, object);
    return next >= 0;
}

/* Gives its length, or 0 after a complaint. */
static uint32_t read_list(struct json_source *source, const cJSON *object, const char *what,
                          const char *key, int most)
{
    const cJSON *list = find(object, key);
    int count = cJSON_GetArraySize(list);

    if (list && !cJSON_IsArray(list))
        return json_source_refuse(source, list, "\"%s\" must be a list", key);
    if (count == 0)
        return json_source_refuse(source, list ? list : object, "%s has no %s", what, key);
    if (count > most)
        return json_source_refuse(source, list, "%s has more than %d %s", what, most, key);
    return (uint32_t)count;
}

static bool read_transitions(struct json_source *source, const cJSON *object,
                             struct rule_machine *machine)
{
    const cJSON *list = find(object, "transitions");
    const cJSON *item;
    char what[100];

    snprintf(what, sizeof what, "machine \"%.80s\"", machine->name);
    uint32_t count = read_list(source, object, what, "transitions", MAX_TRANSITIONS);

    machine->transitions =
        count ? check_allocation(source, calloc(count, sizeof *machine->transitions)) : NULL;
    if (!machine->transitions)
        return false;
    cJSON_ArrayForEach(item, list)
    {
        if (!read_transition(source, item, machine))
            return false;
    }
    /* Only now are all the phases known. */
    struct rule_transition *transition = machine->transitions;
    cJSON_ArrayForEach(item, list)
    {
        if (!read_expected(source, item, machine, transition++))
            return false;
    }
    return true;
}

static bool read_machine(struct json_source *source, const cJSON *object, struct rules *rules,
                         bool traps)
{
    struct rule_machine *machine = &rules->machines[rules->machine_count++];

    if (!json_source_check_keys(source, object, "a machine",
                                "name initial arm on_violation transitions"))
        return false;
    machine->traps = traps;
    machine->name = read_name(source, require(source, object, "a machine", "name"), "a name");
    if (!machine->name)
        return false;
    for (const struct rule_machine *other = rules->machines; other < machine; other++)
        if (other->name && strcmp(other->name, machine->name) == 0)
            return json_source_refuse(source, find(object, "name"),
                                      "two machines are named \"%.80s\"", machine->name);
    return declare_phase(source, require(source, object, "a machine", "initial"), machine) >= 0 &&
           read_choice(source, object, "arm", (const char *const[]){"start", "first-replay"},
                       &machine->waits_for_replay) &&
           read_traps(source, object, &machine->traps) && read_transitions(source, object, machine);
}

/* Judged first: a newer file's keys may well be unknown. */
static bool check_schema(struct json_source *source)
{
    const cJSON *schema = find(source->root, "schema");

    if (!schema || (is_whole_number(schema) && schema->valueint == RULES_SCHEMA))
        return true;
    return json_source_refuse(source, schema,
                              "phaseshim " PHASESHIM_VERSION " reads \"schema\": %d", RULES_SCHEMA);
}

static bool read_rules(struct json_source *source, struct rules *rules)
{
    const cJSON *item;
    bool traps = false;

    if (!check_schema(source) ||
        !json_source_check_keys(source, source->root, "the file", "schema on_violation machines") ||
        !read_traps(source, source->root, &traps))
        return false;
    uint32_t count = read_list(source, source->root, "the file", "machines", PROBE_MACHINES);

    rules->machines =
        count ? check_allocation(source, calloc(count, sizeof *rules->machines)) : NULL;
    if (!rules->machines)
        return false;
    cJSON_ArrayForEach(item, find(source->root, "machines"))
    {
        if (!read_machine(source, item, rules, traps))
            return false;
    }
    return true;
}

bool rules_decode(struct json_source *source, struct rules *rules)
{
    *rules = (struct rules){0};
    if (read_rules(source, rules))
        return true;
    rules_free(rules);
    return false;
}

void rules_free(struct rules *rules)
{
    for (uint32_t m = 0; rules->machines && m < rules->machine_count; m++) {
        struct rule_machine *machine = &rules->machines[m];

        for (uint32_t i = 0; i < machine->phase_count; i++)
            free(machine->phases[i]);
        for (uint32_t i = 0; i < machine->transition_count; i++)
            free(machine->transitions[i].pattern);
        free(machine->transitions);
        free(machine->name);
    }
    free(rules->machines);
    *rules = (struct rules){0};
}
