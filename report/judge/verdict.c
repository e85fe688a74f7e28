#include "report/judge/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/cause/earlier.h"
#include "report/cause/further.h"
#include "report/judge/alone.h"
#include "report/judge/around.h"
#include "report/judge/asserts.h"
#include "report/judge/excuses.h"
#include "report/judge/gaps.h"
#include "report/judge/hashes.h"
#include "report/judge/lanes.h"
#include "report/judge/notes.h"
#include "report/judge/sharing.h"
#include "report/read/alloc.h"
#include "report/read/resting.h"

void coverage_add_bypasses(struct coverage *coverage, const struct run *run)
{
    coverage->unchecked += tracing_unrecorded(&run->tracing);
    coverage->bypassed += run->tracing.bypassed;
}

static void count_coverage(struct verdict *verdict, const struct examination *examination)
{
    const struct run *run = verdict->runs.replay;
    const struct run *eager = verdict->runs.eager;
    struct coverage *coverage = &verdict->coverage;
    uint32_t end = run->op_count;

    if (examination->examined < verdict->runs.eager->op_count)
        while (end > 0 && run->ops[end - 1].partner >= examination->examined)
            end--;
    for (uint32_t i = 0; i < end; i++) {
        const struct op *op = &run->ops[i];
        enum check check = op->partner == NO_OP ? CHECK_NONE : examination->checks[op->partner];
        bool late = launch_of(run, op)->late ||
                    (op->partner != NO_OP && launch_of(eager, &eager->ops[op->partner])->late);

        if (op->partner == NO_OP && !in_graph(op))
            coverage->unpaired++;
        else if (check == CHECK_NONE || op->around)
            coverage->unchecked++;
        else if (check == CHECK_PARTLY || late)
            coverage->partly++;
        else
            coverage->compared++;
    }
    coverage_add_bypasses(coverage, eager);
    coverage_add_bypasses(coverage, run);
}

/* A slight difference has no wrong element until it is looked at with no tolerance. */
static struct comparison wrong_elements(struct runs runs, const struct difference *root)
{
    struct circumstances exact = {.tolerance.relative_given = true};
    struct pair pair;

    if (root->kind != DIFFERENCE_SLIGHT)
        return root->comparison;
    pair_open(runs, root->op, &pair);
    struct comparison strict = compare_output(
        &pair, root->region, output_write(&pair, root->region), DTYPE_UNKNOWN, &exact);

    return strict.wrong ? strict : root->comparison;
}

struct finding finding_at(struct runs runs, const struct difference *root)
{
    const struct op *eager = &runs.eager->ops[root->op];

    return (struct finding){
        .eager = eager,
        .replay = &runs.replay->ops[eager->partner],
        .region = op_region(eager, root->region),
        .replay_region = op_region(&runs.replay->ops[eager->partner], (uint32_t)root->counterpart),
        .comparison = wrong_elements(runs, root),
        .inputs = inputs_explain(runs, root),
        .uncertain = root->comparison.doubt == DOUBT_CONCURRENT,
    };
}

void finding_free(struct finding *finding)
{
    free(finding->evidence);
    free(finding->advice);
}

static bool may_come_from_peer(struct runs runs, const struct finding *finding)
{
    const struct inputs *inputs = &finding->inputs;
    bool own_input_differs = inputs->state == INPUTS_DIFFER && !inputs->region->shared;
    bool sends = finding->region->shared && op_kind(finding->eager) != OP_DOWNLOAD &&
                 !finding->uncertain && inputs->state != INPUTS_DIFFER;

    return !own_input_differs && !sends && reaches_shared_memory(runs.eager, finding->eager);
}

struct finding finding_for(struct runs runs, const struct trail *trail, struct survivor survivor)
{
    struct finding finding = finding_at(runs, &trail->differences[survivor.root]);

    finding.from_peer = may_come_from_peer(runs, &finding);
    if (finding.inputs.state == INPUTS_DIFFER && finding.inputs.comparison.wrong)
        finding.origin = finding.inputs.replay_writer;
    finding.path = path_of(trail, survivor);
    finding.consequence = survivor.consequence;
    finding.consequence_step = runs.eager->ops[survivor.end_op].step;
    return finding;
}

/* Whether the wrong bytes came to the host from work that no probe saw. */
static bool writer_is_unseen(const struct finding *finding)
{
    const struct inputs *inputs = &finding->inputs;

    return op_kind(finding->eager) == OP_DOWNLOAD && inputs->comparison.wrong &&
           !(inputs->eager_writer.seen && inputs->replay_writer.seen);
}

static char *advise(struct runs runs, const struct finding *finding, bool unseen)
{
    const struct inputs *inputs = &finding->inputs;

    if (finding->from_peer)
        return must_format(
            "It takes data from other processes, so the fault may be theirs. Compare "
            "all ranks, as two folders; if those agree, check its arguments.");
    if (inputs->replay_writer.contested && !inputs->region->shared)
        return must_format("Other work ran at the same time on these bytes, so their writer is "
                           "uncertain. Check that all their writers and readers are ordered.");
    if (probing_obstacle(runs, finding) &&
        (op_kind(finding->replay) == OP_DOWNLOAD || inputs->state == INPUTS_UNCHECKED))
        return must_format("The graph could not hold probes, so the fault is here or in an "
                           "unchecked node before. Check the inputs, arguments and sizes that the "
                           "graph was given at capture.");
    if (unseen)
        return must_format("No probe saw these bytes being written. Record both runs again with "
                           "PHASESHIM_LEVEL=values PHASESHIM_STEPS=%" PRIu64 ", and with "
                           "PHASESHIM_MAX_DIGEST above the size of the largest output.",
                           finding->eager->step);
    if (op_kind(finding->replay) == OP_UPLOAD)
        return must_format("The graph copies from host memory that does not hold this step's data. "
                           "Keep that buffer alive and pinned, and fill it before each replay.");
    if (finding->comparison.missing || (inputs->comparison.missing && !inputs->comparison.wrong))
        return must_format("The graph works on less than the eager run does. Check which sizes "
                           "were fixed at capture.");
    if (op_kind(finding->eager) == OP_DOWNLOAD)
        return must_format(
            "The host read bytes that are not this step's result. Check that the graph is replayed "
            "first, writes to this very place, and is read before anything else writes there.");
    if (inputs->state == INPUTS_DIFFER)
        return must_format("This operation is the victim. Check that what it reads is refreshed in "
                           "place before each replay, stays allocated, and has no other writer.");
    if (inputs->state == INPUTS_DIFFER_ELSEWHERE && inputs->region->bounds == BOUNDS_WINDOW)
        return must_format("Check its arguments and grid, which were fixed at capture. The inputs "
                           "that differ may be neighbours in its allocation, or padding.");
    if (inputs->state == INPUTS_DIFFER_ELSEWHERE || inputs->padded)
        return must_format("Check whether padding or leftover data reaches this result, and then "
                           "the arguments and grid, which were fixed at capture.");
    if (inputs->state == INPUTS_UNCHECKED && !has_resting_input(finding->eager) &&
        !has_resting_input(finding->replay))
        return must_format("Check its arguments and grid, which were fixed at capture. To check "
                           "the rest of its inputs, raise PHASESHIM_MAX_DIGEST.");
    return must_format(
        "Check its arguments and grid: a graph keeps those that it had at capture.%s",
        finding->replay->replay == 1
            ? " If it draws random numbers, seed the generator again after warming up."
            : "");
}

static struct obstacle first_gap(struct runs runs, struct obstacle (*find)(const struct run *))
{
    struct obstacle gap = find(runs.replay);

    return gap.reason ? gap : find(runs.eager);
}

static void decide(struct verdict *verdict, const struct examination *examination)
{
    struct runs runs = verdict->runs;
    struct obstacle *obstacle = &verdict->obstacle;
    bool survives = examination->survival.survivor.root != NO_DIFFERENCE;

    /* A snapshot that could not be read may be the very one that first differs. */
    *obstacle = lacks_values(runs) ? gap_in_hashes(runs) : first_gap(runs, gap_in_values);
    if (!obstacle->reason && (survives || examination->survival.doubtful.root != NO_DIFFERENCE)) {
        struct finding *finding = &verdict->finding;

        *finding =
            finding_for(runs, &examination->survival.trail,
                        survives ? examination->survival.survivor : examination->survival.doubtful);
        bool unseen = writer_is_unseen(finding);

        *obstacle = find_excuse(runs, finding, unseen);
        verdict->given_other_work = obstacle->reason != NULL;
        if (survives && !obstacle->reason) {
            verdict->outcome = OUTCOME_DIVERGED;
            finding->advice = advise(runs, finding, unseen);
            return;
        }
        if (!obstacle->reason)
            *obstacle = doubt_obstacle(runs, finding);
    }
    if (!obstacle->reason)
        *obstacle = first_gap(runs, gap_in_recording);
    if (!obstacle->reason)
        *obstacle = gap_in_comparison(runs, examination);
    verdict->outcome = obstacle->reason ? OUTCOME_INCONCLUSIVE : OUTCOME_MATCH;
}

static void find_causes(struct verdict *verdict, struct examination *examination)
{
    const struct survival *survival = &examination->survival;
    struct diagnosis first =
        diagnose(verdict, verdict->readings, &survival->trail.differences[survival->survivor.root],
                 &verdict->finding);

    /* With peers, a later difference may have come round through one of them. */
    if (!verdict->runs.eager->process.share_count)
        further_find(verdict, examination, earlier_find(verdict, examination, first));
}

static struct verdict judge_pair(struct runs runs, struct tolerance tolerance)
{
    struct verdict verdict = {.runs = runs, .outcome = OUTCOME_INCONCLUSIVE};
    struct examination examination;

    if (runs.eager->replays && !runs.replay->replays) {
        verdict.runs = runs = (struct runs){runs.replay, runs.eager};
        notes_add(&verdict,
                  must_format("only %s launches graphs, so it was taken as the replay run",
                              runs.replay->path));
    }
    if (lacks_values(runs))
        notes_add(&verdict, cost_of_missing_values(runs));
    lanes_align(runs);
    around_resolve(runs);
    examine(runs, tolerance, &examination);
    decide(&verdict, &examination);
    if (verdict.given_other_work && parted_by_rounding(runs, &verdict.finding) &&
        !runs.eager->process.share_count && further_find_beside_tie(&verdict, &examination)) {
        verdict_give_up(&verdict, (struct obstacle){0});
        decide(&verdict, &examination);
    }
    count_coverage(&verdict, &examination);
    notes_gather(&verdict, &examination);

    verdict.readings = store_alloc(runs.replay->op_count, sizeof *verdict.readings);
    readings_keep(&examination, &verdict.readings);
    verdict.elements = examination.elements;
    verdict.steps = examination.examined ? runs.eager->ops[examination.examined - 1].step : 0;
    if (examination.largest.op != NO_OP) {
        verdict.largest_op = &runs.replay->ops[runs.eager->ops[examination.largest.op].partner];
        verdict.largest = examination.largest.comparison;
    }
    if (verdict.outcome == OUTCOME_DIVERGED && !verdict.finding.from_peer)
        find_causes(&verdict, &examination);
    if (runs.eager->process.share_count) {
        verdict.trail = examination.survival.trail;
        examination.survival.trail = (struct trail){0};
    }
    examination_free(&examination);
    return verdict;
}

static struct verdict judge_alone(struct run *run, struct tolerance tolerance)
{
    struct verdict verdict = {.runs = {run, run}, .outcome = OUTCOME_MATCH};

    alone_compare(&verdict, tolerance);
    struct obstacle gap = gap_in_values(run);

    if (!gap.reason && verdict.outcome != OUTCOME_DIVERGED && !verdict.obstacle.reason)
        gap = gap_in_recording(run);
    if (gap.reason)
        verdict_give_up(&verdict, gap);
    else if (verdict.obstacle.reason && verdict.outcome != OUTCOME_DIVERGED)
        verdict.outcome = OUTCOME_INCONCLUSIVE;
    verdict.replays_differ = !gap.reason && verdict.obstacle.reason;
    return verdict;
}

static void say_what_was_left_out(struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    const char *no_pair = run->replays
                              ? "no replay had the same inputs as a direct pass of its kernels"
                              : "it launches no graph";

    if (verdict->outcome == OUTCOME_DIVERGED || verdict->replays_differ)
        return;
    if (verdict->replays_compared) {
        notes_add(verdict, must_format("only an eager run can show whether the replays were given "
                                       "the right inputs"));
    } else if (verdict->machines_checked || verdict->outcome != OUTCOME_MATCH) {
        notes_add(verdict, must_format("no values were compared: %s", no_pair));
    } else {
        verdict->outcome = OUTCOME_INCONCLUSIVE;
        verdict->obstacle = (struct obstacle){
            must_format("nothing was checked in %s: %s, and no phase assert ran while armed",
                        run->path, no_pair),
            must_format("give an eager run's report too; or warm up, capture and replay with the "
                        "same data; or state the order of kernels in PHASESHIM_RULES"),
        };
    }
}

/* Whatever else is found, a fault or a hang is what the user saw. */
static void note_running_work(struct verdict *verdict, const struct run *run)
{
    char *text = running_work_text(run);

    if (text && !(verdict->obstacle.reason && strstr(verdict->obstacle.reason, text)))
        notes_add(verdict, text);
    else
        free(text);
}

struct verdict judge(struct runs runs, struct tolerance tolerance)
{
    struct verdict verdict =
        is_alone(runs) ? judge_alone(runs.replay, tolerance) : judge_pair(runs, tolerance);

    asserts_judge(&verdict);
    note_running_work(&verdict, verdict.runs.replay);
    if (!is_alone(runs))
        note_running_work(&verdict, verdict.runs.eager);
    note_missed_arming(&verdict, verdict.runs.replay);
    if (!is_alone(runs))
        note_missed_arming(&verdict, verdict.runs.eager);
    if (is_alone(runs))
        say_what_was_left_out(&verdict);
    return verdict;
}

void verdict_give_up(struct verdict *verdict, struct obstacle obstacle)
{
    free(verdict->obstacle.reason);
    free(verdict->obstacle.advice);
    verdict->obstacle = obstacle;
    verdict->outcome = verdict->violations || verdict->graph_hazards.finding_count
                           ? OUTCOME_HAZARD
                           : OUTCOME_INCONCLUSIVE;
}

void verdict_blame_offer(struct verdict *verdict, uint32_t offer)
{
    struct runs runs = verdict->runs;
    struct survivor survivor = {trail_find_root(&verdict->trail, runs.eager, offer).difference,
                                verdict->trail.differences[offer].op, CONSEQUENCE_SHARED};
    struct finding finding = finding_for(runs, &verdict->trail, survivor);
    struct obstacle excuse = find_excuse(runs, &finding, false);

    if (excuse.reason) {
        verdict->given_other_work = true;
        verdict_give_up(verdict, excuse);
        return;
    }
    /* A peer suffered from these very bytes, and the operation changed nothing else. */
    finding.from_peer = false;
    finding.uncertain &= finding.inputs.state != INPUTS_DIFFER;
    finding.advice = advise(runs, &finding, false);
    diagnose(verdict, verdict->readings, &verdict->trail.differences[survivor.root], &finding);
    finding_free(&verdict->finding);
    verdict->finding = finding;
    verdict->outcome = OUTCOME_DIVERGED;
}

void verdict_free(struct verdict *verdict)
{
    trail_free(&verdict->trail);
    store_free(verdict->readings);
    free(verdict->hazards);
    hazards_free(&verdict->graph_hazards);
    free(verdict->unmatched);
    for (uint32_t i = 0; i < verdict->note_count; i++)
        free(verdict->notes[i]);
    free(verdict->notes);
    finding_free(&verdict->finding);
    for (uint32_t i = 0; i < verdict->further_count; i++)
        finding_free(&verdict->further[i]);
    free(verdict->further);
    free(verdict->obstacle.reason);
    free(verdict->obstacle.advice);
}
