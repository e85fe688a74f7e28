#include "report/read/phases.h"

#include <stdlib.h>

#include "report/read/alloc.h"

const char *const trigger_names[] = {"kernel", "graph", "range"};

static char *copy_of_text(struct fields *fields, const cJSON *object, const char *key)
{
    return must_format("%s", field_text(fields, object, key));
}

static void decode_machine(struct phases *phases, struct fields *fields, const cJSON *record)
{
    static const char *const sources[] = {"checker", "rules"};
    struct machine *machine = APPEND(phases->machines, phases->machine_count);
    const cJSON *item;

    machine->id = (uint32_t)field_count(fields, record, "id", UINT32_MAX);
    machine->name = copy_of_text(fields, record, "name");
    machine->from_rules = field_word(fields, record, "source", sources, 2, true);
    cJSON_ArrayForEach(item, member(record, "transitions"))
    {
        struct transition *transition = APPEND(machine->transitions, machine->transition_count);

        transition->on = field_word(fields, item, "on", trigger_names, TRIGGER_COUNT, true);
        transition->pattern = copy_of_text(fields, item, "pattern");
        transition->line = (uint32_t)field_count(fields, item, "line", UINT32_MAX);
    }
}

static struct phase as_phase(struct fields *fields, const cJSON *value, const char *name)
{
    if (cJSON_IsString(value))
        return (struct phase){must_format("%s", value->valuestring), false};
    double number = cJSON_GetNumberValue(value);
    bool whole = number >= INT32_MIN && number <= INT32_MAX && number == (int32_t)number;

    return (struct phase){
        must_format("%d", fields_require(fields, whole, name) ? (int32_t)number : 0), true};
}

static struct update decode_update(struct fields *fields, const cJSON *object)
{
    struct update update = {.op = copy_of_text(fields, object, "op")};

    update.tag = (uint32_t)field_count_or_zero(fields, object, "tag", UINT32_MAX);
    update.replay = (uint32_t)field_count_or_zero(fields, object, "replay", UINT32_MAX);
    update.step = field_count_or_zero(fields, object, "step", MAX_COUNT);
    update.in_graph = field_flag(object, "in_graph");
    return update;
}

static void decode_violation(struct phases *phases, struct fields *fields, const cJSON *record)
{
    struct violation *violation = APPEND(phases->violations, phases->violation_count);
    const cJSON *item;

    violation->machine = copy_of_text(fields, record, "name");
    violation->by = decode_update(fields, member(record, "by"));
    if (member(record, "set_by"))
        violation->set_by = decode_update(fields, member(record, "set_by"));
    cJSON_ArrayForEach(item, member(record, "expected")) *
        APPEND(violation->expected, violation->expected_count) = as_phase(fields, item, "expected");
    fields_require(fields, violation->expected_count > 0, "expected");
    violation->next = as_phase(fields, member(record, "next"), "next");
    violation->actual = as_phase(fields, member(record, "actual"), "actual");
    violation->trapped = field_flag(record, "trapped");
}

static uint64_t transition_key(uint64_t machine, uint64_t transition)
{
    return machine << 32 | transition;
}

bool phases_decode(struct phases *phases, struct fields *fields, const char *type,
                   const cJSON *record, uint32_t op_count)
{
    if (strcmp(type, "machine") == 0) {
        decode_machine(phases, fields, record);
    } else if (strcmp(type, "violation") == 0) {
        decode_violation(phases, fields, record);
    } else if (strcmp(type, "violations") == 0) {
        phases->more =
            smaller(phases->more + field_count(fields, record, "more", MAX_COUNT), MAX_COUNT);
    } else if (strcmp(type, "armed") == 0) {
        uint32_t *at =
            index_map_at(&phases->armed_at, field_count(fields, record, "machine", UINT32_MAX));

        *at = *at ? *at : op_count + 1;
    } else if (strcmp(type, "matched") == 0) {
        uint64_t machine = field_count(fields, record, "machine", UINT32_MAX);
        uint64_t transition = field_count(fields, record, "transition", UINT32_MAX);

        *index_map_at(&phases->matched, transition_key(machine, transition)) = 1;
    } else {
        return false;
    }
    return true;
}

void phases_settle(struct phases *phases)
{
    for (uint32_t i = 0; i < phases->machine_count; i++) {
        struct machine *machine = &phases->machines[i];
        uint32_t armed_at = index_map_get(&phases->armed_at, machine->id);

        machine->armed = armed_at != 0;
        machine->armed_at = armed_at - 1;
        machine->fired = index_map_get(&phases->matched, transition_key(machine->id, 0));
        for (uint32_t t = 0; t < machine->transition_count; t++) {
            machine->transitions[t].matched =
                index_map_get(&phases->matched, transition_key(machine->id, t));
            machine->fired |= machine->transitions[t].matched;
        }
    }
}

static void violation_free(struct violation *violation)
{
    for (uint32_t i = 0; i < violation->expected_count; i++)
        free(violation->expected[i].text);
    free(violation->expected);
    free(violation->machine);
    free(violation->by.op);
    free(violation->set_by.op);
    free(violation->next.text);
    free(violation->actual.text);
}

void phases_free(struct phases *phases)
{
    for (uint32_t i = 0; i < phases->machine_count; i++) {
        struct machine *machine = &phases->machines[i];

        for (uint32_t t = 0; t < machine->transition_count; t++)
            free(machine->transitions[t].pattern);
        free(machine->transitions);
        free(machine->name);
    }
    for (uint32_t i = 0; i < phases->violation_count; i++)
        violation_free(&phases->violations[i]);
    free(phases->machines);
    free(phases->violations);
    index_map_free(&phases->armed_at);
    index_map_free(&phases->matched);
}
