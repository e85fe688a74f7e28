#include <criterion/criterion.h>
#include <stdio.h>

#include "shim/rules/rules.h"

#define TRANSITION "{'on': {'kernel': 'k'}, 'expect': 'a', 'next': 'b'}"
#define MACHINE(keys) "{'machines': [\n{'name': 'm', 'initial': 'a',\n" keys "}]}"
#define WITH(transition) MACHINE("'transitions': [\n" transition "]")

static struct json_source source;
static struct rules rules;

static void clean_up(void)
{
    json_source_free(&source);
    rules_free(&rules);
}

TestSuite(rules, .fini = clean_up);

/* Apostrophes stand for quotes. */
static bool decode(const char *text)
{
    char json[8192];
    size_t length = strlen(text);

    clean_up();
    for (size_t i = 0; i <= length; i++)
        json[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    return json_source_parse(json, length, &source) && rules_decode(&source, &rules);
}

Test(rules, phases_are_numbered_from_the_initial_one)
{
    cr_assert(decode(WITH("{'on': {'graph': 3}, 'expect': [7, 'a'], 'next': 'b'},\n"
                          "{'next': 7, 'expect': 'b', 'on': {'range': 'r'}}")));
    const struct rule_machine *machine = rules.machines;
    const struct rule_transition *first = &machine->transitions[0];
    const struct rule_transition *second = &machine->transitions[1];

    cr_expect(machine->phase_count == 3 && !machine->traps && !machine->waits_for_replay);
    cr_expect_str_eq(machine->phases[2], "7");
    cr_expect(first->on == ON_GRAPH && first->graph == 3 && first->line == 4);
    cr_expect(first->expected == 5 && first->next == 1);
    cr_expect(second->on == ON_RANGE && second->expected == 2 && second->next == 2);
    cr_expect_eq(second->line, 5);
}

Test(rules, a_machine_overrides_the_files_choice)
{
    cr_assert(decode("{'on_violation': 'trap', 'machines': ["
                     "{'name': 'm', 'initial': 'a', 'transitions': [" TRANSITION "]},"
                     "{'name': 'n', 'initial': 'a', 'on_violation': 'record', "
                     "'transitions': [" TRANSITION "]}]}"));
    cr_expect(rules.machines[0].traps && !rules.machines[1].traps);
}

Test(rules, each_mistake_has_its_line_and_cause)
{
    static const struct {
        const char *text;
        unsigned line;
        const char *cause;
    } mistakes[] = {
        {"", 0, "empty"},
        {"// nothing\n", 0, "empty"},
        {"[]", 1, "must be an object"},
        {"{}", 1, "no machines"},
        {"{\n'machines': {}}", 2, "must be a list"},
        {"{\n'schema': 2, 'later': 1}", 2, "reads \"schema\": 1"},
        {"{'machines': [\n\n", 1, "ends too early"},
        {"{'machines': [1,\n]}", 1, "a comma before the closing ']'"},
        {"{'schema': 1,\n}", 1, "a comma before the closing '}'"},
        {"{'schema': 1\n'machines': []}", 2, "syntax error near '\"machines\""},
        {"{\nschema: 1}", 2, "syntax error near 'schema"},
        {"{}\n{}", 2, "syntax error"},
        {"{\n'schema: 1}\n", 2, "string is not closed"},
        {"{\n/* }", 2, "comment is not closed"},
        {"{'schema': 1,\n'schema': 1}", 2, "given twice"},
        {"{'machines': [\n{'initial': 'a'}]}", 2, "no \"name\""},
        {"{'machines': [\n{'name': 'm'}]}", 2, "no \"initial\""},
        {MACHINE("'arm': 'start'"), 2, "no transitions"},
        {MACHINE("'transitions': []"), 3, "no transitions"},
        {MACHINE("'arm': 'later'"), 3, "\"start\" or \"first-replay\""},
        {MACHINE("'on_violation': true"), 3, "\"record\" or \"trap\""},
        {MACHINE("'Arm': 'start'"), 3, "unknown key \"Arm\""},
        {MACHINE("'transitions': [" TRANSITION "]},\n{'name': 'm'"), 4, "two machines"},
        {WITH("'k'"), 4, "must be an object"},
        {WITH("{'expect': 'a', 'next': 'a'}"), 4, "no \"on\""},
        {WITH("{'on': {'kernel': 'k'}, 'next': 'a'}"), 4, "no \"expect\""},
        {WITH("{'on': {'kernel': 'k'}, 'expect': 'a'}"), 4, "no \"next\""},
        {WITH("{'on': {\n'kernal': 'k'}}"), 5, "unknown key \"kernal\""},
        {WITH("{'on': {'kernel': 'k', 'graph': 1}}"), 4, "just one"},
        {WITH("{'on': {'kernel': ''}}"), 4, "not empty"},
        {WITH("{'on': {'graph': 0}}"), 4, "numbered from 1"},
        {WITH("{'on': {'graph': true}, 'next': 'a', 'expect': []}"), 4, "lists no phase"},
        {WITH("{'on': {'graph': true}, 'next': null}"), 4, "a phase must be"},
        {WITH(TRANSITION ",{'on': {'kernel': '[\\',]}'}, 'next': 'a', 'expect': ['b',\n'c']}"), 5,
         "unknown phase \"c\""},
    };

    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        cr_expect(!decode(mistakes[i].text) && rules.machine_count == 0, "%s", mistakes[i].text);
        cr_expect(source.problem_line == mistakes[i].line &&
                      strstr(source.problem, mistakes[i].cause),
                  "%s gave line %u: %s", mistakes[i].text, source.problem_line, source.problem);
    }
}

Test(rules, a_machine_has_as_many_phases_as_a_mask_has_bits)
{
    for (int phases = MAX_PHASES; phases <= MAX_PHASES + 1; phases++) {
        char text[8000] = "{'machines': [{'name': 'm', 'initial': 0, 'transitions': [";

        for (int next = 1; next < phases; next++)
            snprintf(text + strlen(text), 100, "{'on': {'graph': 1}, 'expect': %d, 'next': %d}%s",
                     next, next, next + 1 < phases ? "," : "]}]}");
        cr_assert_eq(decode(text), phases == MAX_PHASES);
        if (phases == MAX_PHASES)
            cr_expect_eq(rules.machines->transitions[MAX_PHASES - 2].expected, UINT64_C(1) << 63);
    }
}

Test(rules, other_encodings_are_refused_by_name)
{
    cr_expect(!json_source_parse("\xff\xfe{\0}\0", 6, &source) && strstr(source.problem, "UTF-16"));
    cr_expect(!json_source_parse("{\0}\0", 4, &source) && strstr(source.problem, "UTF-16"));
    cr_expect(!json_source_parse("\x1f\x8b\b\0", 4, &source) && strstr(source.problem, "not text"));
}
