/* report/render/json.c: the verdict as one object. docs/phasediff.md lists its fields. */
#include <stdlib.h>

#include "report/hazard/render.h"
#include "report/json.h"
#include "report/judge/second_run.h"
#include "report/read/names.h"
#include "report/render/elements.h"
#include "report/render/render.h"
#include "report/render/whereabouts.h"

enum { VERDICT_SCHEMA = 1 };

static const char *const inputs_names[INPUTS_STATE_COUNT] = {
    "none", "equal", "rounded", "unchecked", "differ-elsewhere", "differ",
};

static cJSON *op_json(struct runs runs, const struct run *run, const struct op *op)
{
    cJSON *object = cJSON_CreateObject();
    char *name = short_name(op_name(run, op));

    json_put(object, "id", json_count(op_id(run, op)));
    json_put(object, "step", json_count(step_of(runs, op)));
    json_put(object, "replay", json_count(op->replay));
    json_put(object, "op", json_text(op_name(run, op)));
    json_put(object, "short_op", json_text(name));
    json_put(object, "in_graph", cJSON_CreateBool(in_graph(op)));
    whereabouts_put(object, run, op);
    tracing_put(object, run, op);
    free(name);
    return object;
}

static void put_error(cJSON *object, const struct comparison *comparison)
{
    const struct element *worst = &comparison->witnesses[WITNESS_WORST];

    json_put(object, "dtype", json_text(dtype_names[comparison->dtype]));
    json_put(object, "dtype_inferred", cJSON_CreateBool(comparison->dtype_inferred));
    json_put(object, "by_digests", cJSON_CreateBool(comparison->by_digests));
    json_put(object, "max_rel_err", error_json(comparison->max_rel_err));
    json_put(object, "worst_index", json_count(worst_index(comparison)));
    if (!comparison->by_digests && (comparison->wrong || !comparison->missing)) {
        json_put(object, "eager_value", element_json(comparison->dtype, worst->eager_bits));
        json_put(object, "replay_value", element_json(comparison->dtype, worst->replay_bits));
    }
}

static cJSON *origin_json(struct runs runs, const struct finding *finding)
{
    struct writer origin = finding->origin;

    if (!origin.op)
        return cJSON_CreateNull();
    cJSON *object = op_json(runs, finding->origin_is_eager ? runs.eager : runs.replay, origin.op);

    json_put(object, "run", json_text(finding->origin_is_eager ? "eager" : "replay"));
    json_put(object, "uncertain", cJSON_CreateBool(!origin.seen || origin.contested));
    return object;
}

static cJSON *graph_json(const struct run *run, const struct finding *finding)
{
    const struct launch *launch = finding->graph_launch;
    const struct op *node =
        in_graph(finding->replay) ? finding->replay : &run->ops[launch->ops.begin];
    cJSON *object = cJSON_CreateObject();

    json_put(object, "number", json_count(run->graphs[launch->graph - 1].id));
    label_put(json_put(object, "captured", cJSON_CreateObject()), run, node->site->label);
    label_put(json_put(object, "launched", cJSON_CreateObject()), run, launch->label);
    return object;
}

static void put_cause(cJSON *object, struct runs runs, const struct finding *finding)
{
    json_put(object, "cause", json_text(cause_names[finding->cause]));
    cJSON *others = json_put(object, "also_possible", cJSON_CreateArray());

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (has_bit(finding->also_possible, cause))
            json_put(others, NULL, json_text(cause_names[cause]));
    json_put(object, "evidence",
             finding->evidence ? json_text(finding->evidence) : cJSON_CreateNull());
    json_put(object, "origin", origin_json(runs, finding));
    if (finding->graph_launch)
        json_put(object, "graph", graph_json(runs.replay, finding));
}

static cJSON *finding_json(const struct verdict *verdict, const struct finding *finding)
{
    const struct comparison *comparison = &finding->comparison;
    const struct inputs *inputs = &finding->inputs;
    cJSON *object = op_json(verdict->runs, verdict->runs.replay, finding->replay);

    put_cause(object, verdict->runs, finding);
    json_put(object, "elements", json_count(comparison->compared + comparison->missing));
    json_put(object, "differing", json_count(comparison->wrong + comparison->missing));
    json_put(object, "eager_id", json_count(op_id(verdict->runs.eager, finding->eager)));
    if (compared_shape(finding->region, comparison).rank)
        json_put(object, "shape", axes_json(compared_shape(finding->region, comparison)));
    if (worst_position(finding->region, comparison).rank)
        json_put(object, "index", axes_json(worst_position(finding->region, comparison)));
    json_put(object, "dtype_from", json_text(compared_dtype_origin(finding->region, comparison)));
    put_error(object, comparison);
    json_put(object, "inputs", json_text(inputs_names[inputs->state]));
    json_put(object, "uncertain", cJSON_CreateBool(finding->uncertain));
    json_put(object, "from_peer", cJSON_CreateBool(finding->from_peer));
    json_put(object, "advice", json_text(finding->advice));
    return object;
}

static cJSON *update_json(const struct run *run, const struct update *update)
{
    cJSON *object = cJSON_CreateObject();
    char *name = short_name(update->op);
    bool unique;
    const struct op *op = operation_of_update(run, update, &unique);

    json_put(object, "step", update->step ? json_count(update->step) : cJSON_CreateNull());
    json_put(object, "replay", json_count(update->replay));
    json_put(object, "op", json_text(update->op));
    json_put(object, "short_op", json_text(update->tag ? update->op : name));
    json_put(object, "in_graph", cJSON_CreateBool(update->in_graph));
    if (op && unique)
        json_put(object, "id", json_count(op_id(run, op)));
    if (op)
        whereabouts_put(object, run, op);
    if (update->tag)
        json_put(object, "tag", json_count(update->tag));
    free(name);
    return object;
}

static cJSON *phase_json(struct phase phase)
{
    return phase.is_number ? cJSON_CreateRaw(phase.text) : json_text(phase.text);
}

static cJSON *hazard_json(const struct verdict *verdict, const struct hazard *hazard)
{
    const struct violation *violation = hazard->violation;
    cJSON *object = update_json(hazard->run, &violation->by);

    json_put(object, "cause", json_text("phase-violation"));
    json_put(object, "also_possible", cJSON_CreateArray());
    json_put(object, "run", json_text(hazard->run == verdict->runs.replay ? "replay" : "eager"));
    json_put(object, "machine", json_text(violation->machine));
    cJSON *expected = json_put(object, "expected", cJSON_CreateArray());
    for (uint32_t i = 0; i < violation->expected_count; i++)
        json_put(expected, NULL, phase_json(violation->expected[i]));
    json_put(object, "next", phase_json(violation->next));
    json_put(object, "actual", phase_json(violation->actual));
    json_put(object, "origin",
             violation->set_by.op ? update_json(hazard->run, &violation->set_by)
                                  : cJSON_CreateNull());
    json_put(object, "trapped", cJSON_CreateBool(violation->trapped));
    if (is_overlap(violation)) {
        json_put(object, "at", json_hex(violation->bytes.begin));
        json_put(object, "bytes", json_count(violation->bytes.end - violation->bytes.begin));
    }
    json_put(object, "advice", json_text(hazard->advice));
    return object;
}

static cJSON *unmatched_json(const struct unmatched_rule *rule)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "machine", json_text(rule->machine->name));
    json_put(object, "line", json_count(rule->transition->line));
    json_put(object, "on", json_text(trigger_names[rule->transition->on]));
    json_put(object, "pattern", json_text(rule->transition->pattern));
    cJSON *nearest = json_put(object, "nearest", cJSON_CreateArray());
    for (uint32_t i = 0; i < rule->nearest_count; i++)
        json_put(nearest, NULL, json_text(rule->nearest[i]));
    json_put(object, "only_before_armed", cJSON_CreateBool(rule->only_before_armed));
    json_put(object, "range_was_empty", cJSON_CreateBool(rule->range_was_empty));
    return object;
}

/* With folders, says whose the object is. */
static cJSON *placed(const struct ruling *ruling, const struct run *run, cJSON *object)
{
    if (ruling->of_folders) {
        json_put(object, "rank", json_count(run->process.rank));
        json_put(object, "device", json_count(run->gpu.ordinal));
        json_put(object, "report", json_text(run->path));
    }
    return object;
}

/* The lead, and then the others by rank. */
static const struct verdict *nth_verdict(const struct ruling *ruling, uint32_t n)
{
    return &ruling->verdicts[n == 0 ? ruling->lead : n - (n <= ruling->lead)];
}

static void put_findings(cJSON *object, const struct ruling *ruling)
{
    cJSON *findings = json_put(object, "findings", cJSON_CreateArray());
    cJSON *unmatched = json_put(object, "unmatched_rules", cJSON_CreateArray());

    for (uint32_t n = 0; n < ruling->count; n++) {
        const struct verdict *verdict = nth_verdict(ruling, n);

        for (uint32_t i = 0; i < finding_count(verdict); i++)
            json_put(findings, NULL,
                     placed(ruling, verdict->runs.replay,
                            finding_json(verdict, nth_finding(verdict, i))));
    }
    for (uint32_t n = 0; n < ruling->count; n++) {
        const struct verdict *verdict = nth_verdict(ruling, n);

        for (uint32_t i = 0; i < verdict->graph_hazards.finding_count; i++)
            json_put(findings, NULL,
                     placed(ruling, verdict->runs.replay,
                            graph_hazard_json(verdict, &verdict->graph_hazards.items[i])));
        for (uint32_t i = 0; i < verdict->hazard_count; i++)
            json_put(findings, NULL,
                     placed(ruling, verdict->hazards[i].run,
                            hazard_json(verdict, &verdict->hazards[i])));
        for (uint32_t i = 0; i < verdict->unmatched_count; i++)
            json_put(unmatched, NULL,
                     placed(ruling, verdict->runs.replay, unmatched_json(&verdict->unmatched[i])));
    }
}

/* Only the counts of a verdict, summed over all. */
static struct verdict sum_of(const struct ruling *ruling)
{
    struct verdict sum = {0};

    for (const struct verdict *each = ruling->verdicts; each < ruling->verdicts + ruling->count;
         each++) {
        sum.violations += each->violations;
        sum.machines_checked += each->machines_checked;
        sum.replays_compared += each->replays_compared;
        sum.coverage.compared += each->coverage.compared;
        sum.coverage.partly += each->coverage.partly;
        sum.coverage.unchecked += each->coverage.unchecked;
        sum.coverage.bypassed += each->coverage.bypassed;
        sum.coverage.unpaired += each->coverage.unpaired;
        sum.elements += each->elements;
        sum.steps = larger(sum.steps, each->steps);
    }
    return sum;
}

static void put_counts(cJSON *object, const struct verdict *verdict, bool alone)
{
    json_put(object, "violations", json_count(verdict->violations));
    json_put(object, "machines_checked", json_count(verdict->machines_checked));
    if (alone)
        json_put(object, "replays_compared", json_count(verdict->replays_compared));
    cJSON *coverage = json_put(object, "coverage", cJSON_CreateObject());

    json_put(coverage, "compared", json_count(verdict->coverage.compared));
    json_put(coverage, "partly", json_count(verdict->coverage.partly));
    json_put(coverage, "unchecked", json_count(verdict->coverage.unchecked));
    json_put(coverage, "unpaired", json_count(verdict->coverage.unpaired));
    if (verdict->coverage.bypassed)
        json_put(coverage, "bypassed", json_count(verdict->coverage.bypassed));
    json_put(coverage, "elements", json_count(verdict->elements));
    json_put(coverage, "steps", json_count(verdict->steps));
}

static void put_second_run(cJSON *object, const struct verdict *verdict)
{
    struct second_run second = second_run_for(verdict);

    if (second.unseen)
        json_put(object, "not_seen", json_text(second.unseen));
    if (second.eager) {
        cJSON *variables = json_put(object, "second_run", cJSON_CreateObject());

        json_put(variables, "eager", json_text(second.eager));
        json_put(variables, "replay", json_text(second.replay));
    }
    second_run_free(&second);
}

static void put_outcome(cJSON *object, const struct verdict *verdict)
{
    json_put(object, "verdict", json_text(outcome_names[verdict->outcome]));
    if (verdict->outcome == OUTCOME_INCONCLUSIVE) {
        json_put(object, "reason", json_text(verdict->obstacle.reason));
        json_put(object, "advice", json_text(verdict->obstacle.advice));
    }
    put_second_run(object, verdict);
}

static cJSON *largest_error_json(const struct ruling *ruling)
{
    const struct verdict *worst = NULL;

    for (const struct verdict *each = ruling->verdicts; each < ruling->verdicts + ruling->count;
         each++)
        if (each->largest_op && (!worst || each->largest.max_rel_err > worst->largest.max_rel_err))
            worst = each;
    if (!worst)
        return cJSON_CreateNull();
    cJSON *object = op_json(worst->runs, worst->runs.replay, worst->largest_op);

    put_error(object, &worst->largest);
    return placed(ruling, worst->runs.replay, object);
}

static cJSON *notes_json(char *const *notes, uint32_t count)
{
    cJSON *array = cJSON_CreateArray();

    for (uint32_t i = 0; i < count; i++)
        json_put(array, NULL, json_text(notes[i]));
    return array;
}

static cJSON *rank_json(const struct ruling *ruling, const struct verdict *verdict)
{
    cJSON *object = placed(ruling, verdict->runs.replay, cJSON_CreateObject());
    bool alone = is_alone(verdict->runs);

    json_put(object, "eager_report",
             alone ? cJSON_CreateNull() : json_text(verdict->runs.eager->path));
    put_outcome(object, verdict);
    put_counts(object, verdict, alone);
    json_put(object, "notes", notes_json(verdict->notes, verdict->note_count));
    return object;
}

bool render_json(const struct ruling *ruling, FILE *out)
{
    const struct verdict *lead = &ruling->verdicts[ruling->lead];
    struct verdict sum = sum_of(ruling);
    cJSON *object = cJSON_CreateObject();
    bool alone = true;
    bool adapter = true;

    for (const struct verdict *each = ruling->verdicts; each < ruling->verdicts + ruling->count;
         each++) {
        alone &= is_alone(each->runs);
        adapter &= each->runs.eager->adapter && each->runs.replay->adapter;
    }
    json_put(object, "schema", json_count(VERDICT_SCHEMA));
    put_outcome(object, lead);
    put_findings(object, ruling);
    put_counts(object, &sum, alone);
    json_put(object, "largest_error", largest_error_json(ruling));
    json_put(object, "adapter", cJSON_CreateBool(adapter));
    json_put(object, "notes",
             ruling->of_folders ? notes_json(ruling->notes, ruling->note_count)
                                : notes_json(lead->notes, lead->note_count));
    cJSON *ranks = ruling->of_folders ? json_put(object, "ranks", cJSON_CreateArray()) : NULL;
    for (uint32_t i = 0; ranks && i < ruling->count; i++)
        json_put(ranks, NULL, rank_json(ruling, &ruling->verdicts[i]));

    char *text = json_print(object);
    bool printed = text != NULL;

    if (text)
        fprintf(out, "%s\n", text);
    free(text);
    return printed;
}
