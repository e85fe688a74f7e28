#include "report/judge/alone.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/notes.h"
#include "report/judge/omissions.h"
#include "report/judge/passes.h"
#include "report/judge/sharing.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

enum { MOST_PASSES = 16 }; /* examined for one launch */

struct comparer {
    struct verdict *verdict;
    struct run *run;
    struct tolerance tolerance;
    struct passes *passes;
    bool *agreed;            /* by graph, in some launch */
    struct index_map shapes; /* how many launched graphs have each */
    bool noted_stray;
};

/* What the passes over one launch's inputs showed. */
struct trial {
    const struct launch *launch;
    struct examination agreement; /* with the latest pass that agrees, if `agrees` */
    struct stretch agreeing_pass;
    bool agrees;
    struct finding later_value; /* from a pass after the capture, with another argument */
    struct finding warm_up;     /* from one before it */
    /* Not findings, but no match either. */
    const struct op *differing; /* gave another output than in a pass over the same inputs */
    const struct op *omitted;   /* a step of such a pass that the replay lacks */
};

static bool is_pointer_argument(const struct op *op, uint64_t offset)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        for (unsigned a = 0; a < op_region(op, r)->arg_count; a++)
            if (op_region(op, r)->args[a] == offset)
                return true;
    return false;
}

static bool values_passed_differ(const struct run *run, const struct op *a, const struct op *b)
{
    struct snapshot first = values_load_arguments(run->values, a->site->args);
    struct snapshot second = values_load_arguments(run->values, b->site->args);
    bool differ = false;

    for (uint64_t at = 0; first.size == second.size && at < first.size; at += sizeof(uint64_t)) {
        uint64_t words[2] = {0};

        memcpy(&words[0], (const char *)first.data + at, smaller(sizeof *words, first.size - at));
        memcpy(&words[1], (const char *)second.data + at, smaller(sizeof *words, first.size - at));
        differ |= words[0] != words[1] && !is_pointer_argument(a, at) &&
                  !is_pointer_argument(b, at) && !is_host_address(words[0]) &&
                  !is_host_address(words[1]);
    }
    snapshot_free(&first);
    snapshot_free(&second);
    return differ;
}

static const struct difference *first_lasting_difference(struct examination *examination)
{
    struct trail *trail = &examination->survival.trail;

    trail_spread_back(trail);
    for (uint32_t i = 0; i < trail->count; i++)
        if (trail->differences[i].kind == DIFFERENCE_SEEN && !trail->differences[i].healed &&
            !is_peers_flag(examination->survival.runs, &trail->differences[i]) &&
            !differs_at_edges_only(&trail->differences[i].comparison))
            return &trail->differences[i];
    return NULL;
}

/* The kernel between two of the graph's that made the input which differs, or NULL. */
static const struct op *lost_kernel(const struct run *run, const struct finding *finding)
{
    const struct op *writer = finding->inputs.eager_writer.op;

    return finding->inputs.state == INPUTS_DIFFER && writer && op_kind(writer) == OP_KERNEL &&
                   writer->partner == NO_OP && reads_from_graph_kernel(run, writer)
               ? writer
               : NULL;
}

/* During the capture, that kernel ran for real. */
static bool explain_by_escape(const struct comparer *comparer, struct finding *finding)
{
    const struct op *writer = lost_kernel(comparer->run, finding);

    if (!writer || !passes_find_stray(comparer->passes, writer))
        return false;
    char *name = short_name(op_name(comparer->run, writer));

    finding->cause = CAUSE_NOT_CAPTURED;
    finding->origin = (struct writer){passes_find_stray(comparer->passes, writer), .seen = true};
    finding->evidence = must_format("%s ran during the capture, on a stream that was not "
                                    "capturing, so the graph lacks it.",
                                    name);
    finding->advice = must_format("Launch it on the capturing stream.");
    free(name);
    return true;
}

/* A kernel that atomics or a hidden state make unsteady would not give the same output again. */
static bool repeats_itself(const struct run *run, const struct op *node)
{
    const struct op *next = node->next_launch == NO_OP ? NULL : &run->ops[node->next_launch];

    for (uint32_t r = 0; next && r < region_count(node); r++)
        if (has_bit(node->site->steady, r) && changed(&node->seen[r]) &&
            !values_equal(run->values, blob_after(&node->seen[r]), blob_after(&next->seen[r])))
            return false;
    return next && next->site == node->site;
}

static void weigh_other_value(const struct comparer *comparer, struct trial *trial,
                              const struct finding *finding)
{
    const struct run *run = comparer->run;
    const struct graph *graph = &run->graphs[trial->launch->graph - 1];
    const struct op *eager = finding->eager;

    /* A program with several graphs of these kernels knows that a value belongs to its graph. */
    if (index_map_get(&comparer->shapes, graph->shape) > 1 ||
        !values_passed_differ(run, eager, finding->replay))
        return;
    if (eager >= run->ops + graph->instantiated_at) {
        if (!eager->warm_up && eager < run->ops + run->launches[graph->last_launch].ops.begin &&
            (!trial->later_value.eager || trial->later_value.eager > finding->replay))
            trial->later_value = *finding;
    } else if (!trial->warm_up.eager) {
        trial->warm_up = *finding;
    }
}

static void conclude(struct comparer *comparer, struct finding finding)
{
    comparer->verdict->finding = finding;
    comparer->verdict->outcome = OUTCOME_DIVERGED;
}

static void weigh_difference(struct comparer *comparer, struct trial *trial,
                             const struct difference *root)
{
    struct runs runs = comparer->verdict->runs;
    struct finding finding = finding_at(runs, root);
    struct pair pair;

    if (root->comparison.doubt != DOUBT_NONE)
        return;
    finding.consequence = CONSEQUENCE_UNLIKE_OWN_PASS;
    pair_open(runs, root->op, &pair);
    if (explain_by_escape(comparer, &finding)) {
        conclude(comparer, finding);
    } else if (lost_kernel(comparer->run, &finding)) {
        trial->omitted = finding.inputs.eager_writer.op;
    } else if (finding.inputs.state == INPUTS_DIFFER && finding.inputs.eager_writer.op &&
               !in_graph(finding.inputs.eager_writer.op) &&
               finding.inputs.eager_writer.op->partner != NO_OP) {
        /* It did not get what its producer, which agrees, had made. */
        trial->differing = finding.replay;
    } else if (passes_inputs_surely_equal(comparer->passes, &pair)) {
        finding.inputs = (struct inputs){
            .state = finding.inputs.state == INPUTS_NONE ? INPUTS_NONE : INPUTS_EQUAL};
        trial->differing = finding.replay;
        weigh_other_value(comparer, trial, &finding);
    }
}

static bool falls_short(const struct comparer *comparer, struct trial *trial, struct stretch pass)
{
    const struct op *omitted = omitted_step(comparer->run, pass, trial->launch);
    const struct op *download =
        differing_download(comparer->run, pass, trial->launch, comparer->tolerance);

    trial->omitted = omitted ? omitted : trial->omitted;
    trial->differing = download ? download : trial->differing;
    return omitted || download;
}

/* False when no further pass is needed. */
static bool examine_pass(struct comparer *comparer, struct trial *trial, struct stretch pass)
{
    struct examination examination;

    examine_stretch(comparer->verdict->runs, comparer->tolerance, pass, &examination);
    const struct difference *root = first_lasting_difference(&examination);

    if (root || falls_short(comparer, trial, pass)) {
        if (root && !trial->agrees)
            weigh_difference(comparer, trial, root);
        if (trial->differing || trial->omitted || comparer->verdict->outcome == OUTCOME_DIVERGED)
            readings_keep(&examination, &comparer->verdict->readings);
        examination_free(&examination);
        /* The first pass has none before it to show which steps recur. */
        return comparer->verdict->outcome != OUTCOME_DIVERGED && (root || !trial->omitted);
    }
    for (uint32_t i = pass.begin; i < pass.end; i++)
        if (comparer->run->ops[i].partner == NO_OP)
            examination.checks[i - pass.begin] = CHECK_NONE;
    if (examination.largest.op != NO_OP)
        examination.largest.op = comparer->run->ops[examination.largest.op].partner;
    if (trial->agrees)
        examination_free(&trial->agreement);
    trial->agreement = examination;
    trial->agreeing_pass = pass;
    trial->agrees = true;
    /* A second warm-up may change no byte, and then the first shows what the outputs are. */
    return examination.elements == 0;
}

static void count_agreement(struct verdict *verdict, const struct trial *trial)
{
    const struct examination *examination = &trial->agreement;

    readings_keep(examination, &verdict->readings);
    verdict->replays_compared++;
    verdict->elements += examination->elements;
    for (uint32_t i = 0; i < trial->agreeing_pass.end - trial->agreeing_pass.begin; i++) {
        verdict->coverage.compared += examination->checks[i] == CHECK_FULLY;
        verdict->coverage.partly += examination->checks[i] == CHECK_PARTLY;
    }
    if (examination->largest.op != NO_OP &&
        examination->largest.comparison.max_rel_err > verdict->largest.max_rel_err) {
        verdict->largest_op = &verdict->runs.replay->ops[examination->largest.op];
        verdict->largest = examination->largest.comparison;
    }
}

static void doubt(struct comparer *comparer, const struct trial *trial, const struct op *omitted)
{
    struct obstacle *obstacle = &comparer->verdict->obstacle;
    uint32_t replay = comparer->run->ops[trial->launch->ops.begin].replay;

    if (obstacle->reason)
        return;
    char *name = short_name(op_name(comparer->run, omitted ? omitted : trial->differing));

    obstacle->reason =
        omitted ? must_format("the direct passes have %s, and replay %" PRIu32 " does not", name,
                              replay)
                : must_format("%s gave other results for replay %" PRIu32 " than for a direct pass "
                              "over the same data",
                              name, replay);
    obstacle->advice = must_format("that is a bug unless the two were meant to differ; an eager "
                                   "run's report, given first, would show which");
    free(name);
}

static void note_stray(struct comparer *comparer, const struct op *stray)
{
    char *name = short_name(op_name(comparer->run, stray));

    comparer->noted_stray = true;
    notes_add(comparer->verdict,
              must_format("%s ran during a capture, outside the graph but on its memory", name));
    free(name);
}

static void conclude_frozen(struct comparer *comparer, struct finding finding, const char *evidence)
{
    finding.cause = CAUSE_FROZEN_SCALAR;
    finding.evidence = must_format(
        "One of its arguments %s, and the graph keeps the value that it had at capture.", evidence);
    finding.advice = must_format("%s", usual_fixes[finding.cause]);
    conclude(comparer, finding);
}

static void settle(struct comparer *comparer, const struct trial *trial, bool tried_all)
{
    bool *agreed = &comparer->agreed[trial->launch->graph - 1];
    const struct finding *later = &trial->later_value;
    const struct op *stray = passes_find_stray(comparer->passes, NULL);

    if (later->eager && (trial->agrees ? later->eager < later->replay : *agreed)) {
        conclude_frozen(comparer, *later, "has changed in the program's direct launches");
    } else if (trial->warm_up.eager && !trial->agrees && tried_all &&
               repeats_itself(comparer->run, trial->warm_up.replay)) {
        conclude_frozen(comparer, trial->warm_up, "was another in the warm-up");
    } else if (trial->agrees && !stray) {
        *agreed = true;
        count_agreement(comparer->verdict, trial);
    } else if (trial->agrees || trial->omitted || trial->differing) {
        doubt(comparer, trial, trial->agrees ? stray : trial->omitted);
    } else if (stray && !comparer->noted_stray) {
        note_stray(comparer, stray);
    }
}

static void compare_launch(struct comparer *comparer, const struct launch *launch)
{
    struct trial trial = {.launch = launch};
    struct stretch pass;
    int left = MOST_PASSES;

    passes_search(comparer->passes, launch);
    while (left > 0 && passes_next(comparer->passes, &pass) && examine_pass(comparer, &trial, pass))
        left--;
    passes_part(comparer->passes);
    if (comparer->verdict->outcome != OUTCOME_DIVERGED)
        settle(comparer, &trial, left > 0 && !passes_exhausted(comparer->passes));
    if (trial.agrees)
        examination_free(&trial.agreement);
}

void alone_compare(struct verdict *verdict, struct tolerance tolerance)
{
    struct run *run = verdict->runs.replay;
    struct comparer comparer = {
        .verdict = verdict,
        .run = run,
        .tolerance = tolerance,
        .passes = passes_create(run),
        .agreed = must_alloc(run->graph_count, sizeof *comparer.agreed),
    };
    struct coverage *coverage = &verdict->coverage;

    for (uint32_t i = 0; i < run->graph_count; i++)
        ++*index_map_at(&comparer.shapes, run->graphs[i].shape);
    for (uint32_t i = 0; i < run->launch_count && verdict->outcome != OUTCOME_DIVERGED; i++) {
        const struct launch *launch = &run->launches[i];

        *(launch->graph ? &coverage->unchecked : &coverage->unpaired) +=
            launch->ops.end - launch->ops.begin;
        verdict->steps = launch->step;
        if (launch->graph)
            compare_launch(&comparer, launch);
    }
    coverage->unchecked -= coverage->compared + coverage->partly;
    coverage_add_bypasses(coverage, verdict->runs.replay);
    if (passes_exhausted(comparer.passes))
        notes_add(verdict, must_format("the search for direct passes was cut short, as the run has "
                                       "very many that look alike"));
    passes_free(comparer.passes);
    index_map_free(&comparer.shapes);
    free(comparer.agreed);
}
