#include "report/render/assert_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/render/layout.h"
#include "report/render/whereabouts.h"

enum { MOST_KINDS = 4, MOST_RULES = 2 };

/* A checker's caller is the program's own text, and may be empty. */
static struct piece author_of(const struct update *update)
{
    struct piece piece = brief_name(update->op);

    if (update->tag)
        snprintf(piece.text, sizeof piece.text, "\"%.120s\" (tag %" PRIu32 ")", update->op,
                 update->tag);
    return piece;
}

static struct piece moment_of(const struct update *update)
{
    struct piece piece = {""};

    if (update->step && (update->in_graph || update->replay))
        snprintf(piece.text, sizeof piece.text, " %s replay %" PRIu32 " (step %" PRIu64 ")",
                 update->in_graph ? "in" : "after", update->replay, update->step);
    else if (update->step)
        snprintf(piece.text, sizeof piece.text, " in step %" PRIu64, update->step);
    else if (update->in_graph)
        return (struct piece){" in a graph"};
    return piece;
}

static bool is_eager(const struct verdict *verdict, const struct hazard *hazard)
{
    return hazard->run != verdict->runs.replay;
}

/* Takes over `list`. */
static char *extend(char *list, const char *separator, const char *item)
{
    char *longer = must_format("%s%s%s", list ? list : "", list ? separator : "", item);

    free(list);
    return longer;
}

static char *describe_phases(const struct violation *violation)
{
    char *expected = NULL;

    for (uint32_t i = 0; i < violation->expected_count; i++)
        expected = extend(expected, " or ", violation->expected[i].text);
    char *text = must_format("expected %s, found %s, next %s", expected, violation->actual.text,
                             violation->next.text);

    free(expected);
    return text;
}

static void print_place(FILE *out, const char *label, const struct run *run,
                        const struct update *update)
{
    bool unique;
    const struct op *op = update->op ? operation_of_update(run, update, &unique) : NULL;
    char *place = !op ? NULL : unique ? operation_place_text(run, op) : whereabouts_text(run, op);

    if (place)
        print_item(out, label, place);
}

void print_hazards(FILE *out, const char *heading, const struct verdict *verdict)
{
    if (!verdict->hazard_count) {
        print_headline(out, heading, must_format("phase asserts failed, but none is described"));
        print_hazards_briefly(out, verdict, 0);
        return;
    }
    const struct hazard *hazard = &verdict->hazards[0];
    const struct violation *violation = hazard->violation;

    print_headline(
        out, heading,
        must_format("%s %s%s%s", author_of(&violation->by).text,
                    is_overlap(violation) ? "raced with another graph" : "ran in the wrong phase",
                    moment_of(&violation->by).text,
                    is_eager(verdict, hazard) ? " of the eager run" : ""));
    print_place(out, "where", hazard->run, &violation->by);
    print_item(out, "machine", must_format("%s", violation->machine));
    print_item(out, "phase", describe_phases(violation));
    print_item(out, "set by",
               violation->set_by.op ? must_format("%s%s", author_of(&violation->set_by).text,
                                                  moment_of(&violation->set_by).text)
                                    : must_format("nothing: it is the initial phase"));
    print_place(out, "", hazard->run, &violation->set_by);
    if (is_overlap(violation))
        print_item(out, "both write",
                   must_format("%" PRIu64 " bytes at 0x%" PRIx64,
                               violation->bytes.end - violation->bytes.begin,
                               violation->bytes.begin));
    if (violation->trapped)
        print_item(out, "effect", must_format("the assert stopped the program"));
    print_item(out, "next", must_format("%s", hazard->advice));
    print_hazards_briefly(out, verdict, 1);
}

static bool are_alike(const struct hazard *a, const struct hazard *b)
{
    return a->run == b->run && strcmp(a->violation->machine, b->violation->machine) == 0 &&
           strcmp(a->violation->by.op, b->violation->by.op) == 0 &&
           strcmp(a->violation->actual.text, b->violation->actual.text) == 0;
}

static char *describe_total(const struct verdict *verdict)
{
    const struct phases *eager = &verdict->runs.eager->phases;
    struct piece of_eager = {""};
    struct piece listed = {""};

    if (verdict->runs.eager->id != verdict->runs.replay->id && eager->violation_count + eager->more)
        snprintf(of_eager.text, sizeof of_eager.text, ", %" PRIu64 " of them in the eager run",
                 eager->violation_count + eager->more);
    if (verdict->violations > 1)
        snprintf(listed.text, sizeof listed.text, "; --json lists %" PRIu32, verdict->hazard_count);
    return must_format("%" PRIu64 " phase violation%s%s%s", verdict->violations,
                       plural(verdict->violations), of_eager.text, listed.text);
}

void print_hazards_briefly(FILE *out, const struct verdict *verdict, uint32_t first)
{
    const struct hazard *kinds[MOST_KINDS];
    uint32_t counts[MOST_KINDS] = {0};
    uint32_t kind_count = 0;

    for (uint32_t i = first; i < verdict->hazard_count; i++) {
        uint32_t kind = 0;

        while (kind < kind_count && !are_alike(kinds[kind], &verdict->hazards[i]))
            kind++;
        if (kind == kind_count && kind < MOST_KINDS)
            kinds[kind_count++] = &verdict->hazards[i];
        if (kind < kind_count)
            counts[kind]++;
    }
    for (uint32_t kind = 0; kind < kind_count; kind++) {
        const struct violation *violation = kinds[kind]->violation;
        struct piece repeats = {""};

        if (counts[kind] > 1)
            snprintf(repeats.text, sizeof repeats.text, ", and %" PRIu32 " more", counts[kind] - 1);
        print_brief_item(out, kind ? "" : "also",
                         must_format("%s%s: %s found %s%s%s",
                                     is_eager(verdict, kinds[kind]) ? "eager run, " : "",
                                     violation->machine, author_of(&violation->by).text,
                                     violation->actual.text, moment_of(&violation->by).text,
                                     repeats.text));
    }
    if (verdict->violations)
        print_item(out, "in all", describe_total(verdict));
}

static void print_unmatched_rule(FILE *out, const struct unmatched_rule *rule)
{
    const char *kind = trigger_names[rule->transition->on];
    char *nearest = NULL;

    print_brief_item(out, "unmatched",
                     must_format("line %" PRIu32 ": %s \"%s\", of machine \"%s\"",
                                 rule->transition->line, trigger_names[rule->transition->on],
                                 rule->transition->pattern, rule->machine->name));
    for (uint32_t i = 0; i < rule->nearest_count; i++)
        nearest = extend(nearest, ", ",
                         rule->transition->on == TRIGGER_KERNEL ? brief_name(rule->nearest[i]).text
                                                                : rule->nearest[i]);
    if (rule->only_before_armed)
        print_brief_item(
            out, "", must_format("it fits a %s that ran only before the machine was armed", kind));
    else if (rule->range_was_empty)
        print_brief_item(
            out, "",
            must_format(
                "such a range held no launch of its own; one around a whole capture never fires"));
    else if (nearest)
        print_brief_item(out, "", must_format("nearest %ss: %s", kind, nearest));
    free(nearest);
}

void print_unmatched_rules(FILE *out, const struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->unmatched_count && i < MOST_RULES; i++)
        print_unmatched_rule(out, &verdict->unmatched[i]);
    if (verdict->unmatched_count > MOST_RULES)
        print_item(out, "unmatched",
                   must_format("%" PRIu32 " more; --json lists them",
                               verdict->unmatched_count - MOST_RULES));
}

char *describe_machines(const struct verdict *verdict)
{
    const struct phases *phases = &verdict->runs.replay->phases;
    char *names = NULL;

    for (uint32_t i = 0, shown = 0; i < phases->machine_count && shown <= MOST_KINDS; i++)
        if (phases->machines[i].armed)
            names = extend(names, ", ", shown++ < MOST_KINDS ? phases->machines[i].name : "...");
    char *text = must_format("no phase assert failed, in %" PRIu32 " armed machine%s (%s)",
                             verdict->machines_checked, plural(verdict->machines_checked), names);

    free(names);
    return text;
}
