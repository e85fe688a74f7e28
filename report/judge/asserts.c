#include "report/judge/asserts.h"

#include <stdlib.h>

#include "report/hazard/ruling.h"
#include "report/judge/nearness.h"
#include "report/judge/notes.h"
#include "report/judge/overlaps.h"
#include "report/read/alloc.h"

static const char *advice_for(const struct violation *violation)
{
    if (is_overlap(violation))
        return "Order the two launches, on one stream or with an event, or give the graphs "
               "separate memory pools.";
    if (violation->by.in_graph)
        return "Check that the step which should come before it is inside the graph, or runs "
               "before every replay, and on a stream that it waits for.";
    return "Check that the step which should come before it is not skipped, and runs on a stream "
           "that it waits for.";
}

/* Those of the device are in order already, and a launch's entry comes before its nodes. */
static int by_moment(const void *left, const void *right)
{
    const struct hazard *a = left;
    const struct hazard *b = right;

    if (a->moment != b->moment)
        return order_of(a->moment, b->moment);
    if (is_overlap(a->violation) != is_overlap(b->violation))
        return is_overlap(a->violation) ? -1 : 1;
    return (a->violation > b->violation) - (a->violation < b->violation);
}

static void gather_hazards(struct verdict *verdict, struct run *run)
{
    const struct phases *phases = &run->phases;
    uint32_t first = verdict->hazard_count;
    uint64_t moment = 0;

    overlaps_find(run, verdict);
    for (uint32_t i = 0; i < phases->violation_count; i++) {
        const struct violation *violation = &phases->violations[i];

        if (violation->by.step)
            moment = 2 * (uint64_t)violation->by.replay + !violation->by.in_graph;
        *APPEND(verdict->hazards, verdict->hazard_count) =
            (struct hazard){run, violation, advice_for(violation), moment};
    }
    if (phases->violation_count)
        qsort(verdict->hazards + first, phases->violation_count, sizeof *verdict->hazards,
              by_moment);
    verdict->violations += phases->violation_count + phases->more;
}

static bool is_before_arming(const struct machine *machine, uint32_t last_op)
{
    return last_op != NO_OP && (!machine->armed || last_op < machine->armed_at);
}

static void explain_kernel_rule(const struct run *run, struct unmatched_rule *rule)
{
    const char *pattern = rule->transition->pattern;
    bool *fits = must_alloc(run->kernel_count, sizeof *fits);
    uint32_t last = NO_OP;

    for (uint32_t k = 0; k < run->kernel_count; k++)
        fits[k] = fits_globs(pattern, run->kernel_names[k]);
    for (uint32_t i = 0; i < run->op_count; i++)
        if (op_kind(&run->ops[i]) == OP_KERNEL && fits[run->ops[i].site->op.kernel])
            last = i;
    free(fits);
    rule->only_before_armed = is_before_arming(rule->machine, last);
    rule->nearest_count =
        nearest_names(pattern, run->kernel_names, run->kernel_count, rule->nearest);
}

static void explain_range_rule(const struct run *run, struct unmatched_rule *rule)
{
    const struct labels *labels = &run->labels;
    char **names = must_alloc(labels->range_count, sizeof *names);
    bool *inside = must_alloc(labels->range_count + 1, sizeof *inside); /* as labels count them */
    bool exists = false;
    uint32_t last = NO_OP;

    for (uint32_t i = 0; i < labels->range_count; i++) {
        names[i] = labels->ranges[i].name;
        inside[i + 1] =
            inside[labels->ranges[i].parent] || fits_globs(rule->transition->pattern, names[i]);
        exists |= inside[i + 1];
    }
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct op *op = &run->ops[i];

        if (inside[in_graph(op) ? launch_of(run, op)->label.range : op->site->label.range])
            last = i;
    }
    rule->only_before_armed = is_before_arming(rule->machine, last);
    rule->range_was_empty = exists && last == NO_OP;
    rule->nearest_count =
        nearest_names(rule->transition->pattern, names, labels->range_count, rule->nearest);
    free(names);
    free(inside);
}

static void gather_unmatched(struct verdict *verdict, const struct machine *machine)
{
    const struct run *run = verdict->runs.replay;

    for (uint32_t t = 0; t < machine->transition_count; t++) {
        if (machine->transitions[t].matched)
            continue;
        struct unmatched_rule *rule = APPEND(verdict->unmatched, verdict->unmatched_count);

        rule->machine = machine;
        rule->transition = &machine->transitions[t];
        if (rule->transition->on == TRIGGER_KERNEL)
            explain_kernel_rule(run, rule);
        else if (rule->transition->on == TRIGGER_RANGE)
            explain_range_rule(run, rule);
    }
}

static struct obstacle idle_rules(const struct machine *machine)
{
    if (!machine->armed)
        return (struct obstacle){
            must_format("the rules of machine \"%s\" checked nothing: it was never armed",
                        machine->name),
            must_format("give it \"arm\": \"start\", or record a run that launches a graph"),
        };
    return (struct obstacle){
        must_format("the rules of machine \"%s\" checked nothing: none of them ever matched",
                    machine->name),
        must_format("correct their patterns; a glob must fit the whole demangled name, so it "
                    "usually starts and ends with *"),
    };
}

static void judge_machine(struct verdict *verdict, const struct machine *machine)
{
    gather_unmatched(verdict, machine);
    if (machine->armed && machine->fired) {
        verdict->machines_checked++;
    } else if (!machine->from_rules) {
        verdict->idle_checkers++;
    } else if (verdict->outcome == OUTCOME_MATCH) {
        verdict->outcome = OUTCOME_INCONCLUSIVE;
        verdict->obstacle = idle_rules(machine);
    }
}

void asserts_judge(struct verdict *verdict)
{
    struct runs runs = verdict->runs;

    hazards_judge(verdict);
    gather_hazards(verdict, runs.replay);
    if (!is_alone(runs) && runs.eager->id != runs.replay->id)
        gather_hazards(verdict, runs.eager);
    for (uint32_t i = 0; i < runs.replay->phases.machine_count; i++)
        judge_machine(verdict, &runs.replay->phases.machines[i]);
    if (verdict->idle_checkers)
        notes_add(verdict,
                  must_format("%u phase checker%s made no update with asserts enabled",
                              verdict->idle_checkers, verdict->idle_checkers == 1 ? "" : "s"));
    if ((!verdict->violations && !verdict->graph_hazards.finding_count) ||
        verdict->outcome == OUTCOME_DIVERGED)
        return;
    if (verdict->outcome == OUTCOME_INCONCLUSIVE)
        notes_add(verdict, must_format("there may be more: %s", verdict->obstacle.reason));
    verdict->outcome = OUTCOME_HAZARD;
}
