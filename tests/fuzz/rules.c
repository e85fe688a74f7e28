#include "shim/rules/rules.h"

#include "fuzz.h"

/* The device indexes by phase, and checks nothing. */
static void require_sound_machine(const struct rule_machine *machine)
{
    REQUIRE(machine->name && machine->transition_count > 0);
    REQUIRE(machine->phase_count >= 1 && machine->phase_count <= MAX_PHASES);
    for (uint32_t i = 0; i < machine->transition_count; i++) {
        const struct rule_transition *transition = &machine->transitions[i];

        REQUIRE(transition->on < RULE_EVENT_COUNT && transition->pattern[0] && transition->line);
        REQUIRE(transition->next < machine->phase_count);
        REQUIRE(transition->expected && transition->expected >> (machine->phase_count - 1) <= 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json_source source;
    struct rules rules = {0};
    bool accepted =
        json_source_parse((const char *)data, size, &source) && rules_decode(&source, &rules);

    REQUIRE(accepted == !source.problem[0]);
    for (uint32_t i = 0; i < rules.machine_count; i++)
        require_sound_machine(&rules.machines[i]);
    rules_free(&rules);
    json_source_free(&source);
    return 0;
}
