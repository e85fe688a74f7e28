/* report/render/text.c: the verdict first, then its evidence and the next step, a label a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/cause/phrases.h"
#include "report/hazard/render.h"
#include "report/judge/second_run.h"
#include "report/read/alloc.h"
#include "report/render/assert_text.h"
#include "report/render/elements.h"
#include "report/render/render.h"
#include "report/render/whereabouts.h"

enum { MOST_RANKS = 4 };

const char *const outcome_names[] = {"match", "diverged", "hazard", "inconclusive"};

static struct piece name_of(const struct run *run, const struct op *op)
{
    return brief_name(op_name(run, op));
}

static char *describe_count(const char *lead, const struct region *region,
                            const struct comparison *comparison)
{
    struct axes shape = compared_shape(region, comparison);
    const char *origin = compared_dtype_origin(region, comparison);
    char *count = difference_count_text(comparison);
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fprintf(out, "%s%s (%s", lead, count,
            comparison->dtype == DTYPE_UNKNOWN ? "untyped bytes" : dtype_names[comparison->dtype]);
    if (shape.rank)
        fprintf(out, " %s", axes_text(shape).text);
    if (comparison->dtype != DTYPE_UNKNOWN && strcmp(origin, "report") != 0)
        fprintf(out, ", %s", dtype_origin_text(origin));
    fputc(')', out);
    if (comparison->missing)
        fprintf(out, "; the replay lacks %" PRIu64 " of them", comparison->missing);
    free(count);
    return text_end(&builder);
}

static char *describe_writer(const char *who, struct runs runs, const struct run *run,
                             struct writer writer)
{
    if (!writer.op)
        return must_format("%snothing on record", who);
    char *place = whereabouts_text(run, writer.op);
    char *text =
        must_format("%s%s%s, %s%s%s", who, writer.seen && !writer.contested ? "" : "perhaps ",
                    name_of(run, writer.op).text, when_phrase(runs, run, writer.op).text,
                    place ? ", " : "", place ? place : "");

    free(place);
    return text;
}

static void print_inputs(FILE *out, const struct verdict *verdict, const struct finding *finding)
{
    static const char *const states[INPUTS_STATE_COUNT] = {
        [INPUTS_NONE] = "none in device memory",
        [INPUTS_EQUAL] = "equal, bit for bit",
        [INPUTS_ROUNDED] = "equal, up to rounding",
        [INPUTS_UNCHECKED] = "equal where checked, but part of them was not",
        [INPUTS_DIFFER_ELSEWHERE] = "equal where the eager run's kernels wrote them; elsewhere ",
        [INPUTS_DIFFER] = "not equal: ",
    };
    const struct inputs *inputs = &finding->inputs;
    const char *lead = inputs->state == INPUTS_DIFFER && inputs->in_place
                           ? "not equal in the buffer that it writes: "
                           : states[inputs->state];

    if (inputs->state < INPUTS_DIFFER_ELSEWHERE) {
        print_item(out, "inputs", must_format("%s", lead));
        return;
    }
    print_item(out, "inputs", describe_count(lead, inputs->region, &inputs->comparison));
    if (!inputs->comparison.wrong || finding->evidence)
        return;
    print_item(
        out, "written by",
        describe_writer("eager: ", verdict->runs, verdict->runs.eager, inputs->eager_writer));
    print_item(
        out, "",
        describe_writer("replay: ", verdict->runs, verdict->runs.replay, inputs->replay_writer));
}

static char *describe_consequence(const struct finding *finding)
{
    if (finding->consequence == CONSEQUENCE_HOST_READ)
        return must_format("the host read wrong values in step %" PRIu64,
                           finding->consequence_step);
    if (finding->consequence == CONSEQUENCE_CHOSEN_FROM)
        return must_format("in step %" PRIu64 " integers were chosen from the wrong values, and "
                           "happened to agree",
                           finding->consequence_step);
    if (finding->consequence == CONSEQUENCE_DRIFTED)
        return must_format("the error is slight, but by step %" PRIu64
                           " it has grown further than rounding goes",
                           finding->consequence_step);
    if (finding->consequence == CONSEQUENCE_INEXACT)
        return must_format("the error is slight, but two eager runs agree here bit for bit");
    if (finding->consequence == CONSEQUENCE_SCALED)
        return must_format("the error is slight, but all values are off by that argument's ratio");
    if (finding->consequence == CONSEQUENCE_SHARED)
        return must_format("in step %" PRIu64
                           " wrong values were left where other processes read them",
                           finding->consequence_step);
    if (finding->consequence == CONSEQUENCE_BURIED)
        return must_format("later kernels read the wrong values; in their results the error is "
                           "lost in rounding noise");
    return must_format("later kernels read the wrong values, and nothing made from them agrees");
}

static void print_cause(FILE *out, const struct verdict *verdict, const struct finding *finding)
{
    struct runs runs = verdict->runs;
    struct text_builder builder;
    FILE *others = text_begin(&builder);
    const char *separator = "";

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (has_bit(finding->also_possible, cause)) {
            fprintf(others, "%s%s", separator, cause_names[cause]);
            separator = ", ";
        }
    char *list = text_end(&builder);

    print_item(out, "cause",
               *list ? must_format("%s (also possible: %s)", cause_names[finding->cause], list)
                     : must_format("%s", cause_names[finding->cause]));
    free(list);
    if (!finding->evidence)
        return;
    print_item(out, "evidence", must_format("%s", finding->evidence));
    if (finding->origin.op)
        print_item(out, "origin",
                   describe_writer(finding->origin_is_eager ? "the eager run's " : "", runs,
                                   finding->origin_is_eager ? runs.eager : runs.replay,
                                   finding->origin));
}

static void print_finding(FILE *out, const char *heading, const struct verdict *verdict)
{
    const struct finding *finding = &verdict->finding;
    const struct run *run = verdict->runs.replay;

    print_headline(out, heading,
                   must_format("%s%s first went wrong %s", finding->uncertain ? "perhaps " : "",
                               name_of(run, finding->replay).text,
                               when_phrase(verdict->runs, run, finding->replay).text));
    print_item(out, "where", operation_place_text(run, finding->replay));
    print_cause(out, verdict, finding);
    if (!same_operation(verdict->runs, finding->eager, finding->replay))
        print_item(out, "eager ran",
                   must_format("%s", name_of(verdict->runs.eager, finding->eager).text));
    print_item(out, "output", describe_count("", finding->region, &finding->comparison));
    if (finding->comparison.wrong)
        print_item(out, "largest", worst_element_text(finding->region, &finding->comparison));
    print_inputs(out, verdict, finding);
    if (finding->consequence == CONSEQUENCE_UNLIKE_OWN_PASS)
        print_item(out, "eager",
                   must_format("the same run's direct pass over the same data, %s",
                               when_phrase(verdict->runs, run, finding->eager).text));
    else
        print_item(out, "effect", describe_consequence(finding));
    print_item(out, finding->evidence ? "fix" : "next", must_format("%s", finding->advice));
}

static void print_further_findings(FILE *out, const struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;

    for (uint32_t i = 0; i < verdict->further_count; i++) {
        const struct finding *finding = &verdict->further[i];

        print_headline(out, "and apart from that",
                       must_format("%s went wrong %s", name_of(run, finding->replay).text,
                                   when_phrase(verdict->runs, run, finding->replay).text));
        print_item(out, "where", operation_place_text(run, finding->replay));
        print_cause(out, verdict, finding);
        print_item(out, "fix", must_format("%s", finding->advice));
    }
}

static char *describe_comparison(const struct verdict *verdict)
{
    uint32_t replays = verdict->runs.replay->replays;

    if (is_alone(verdict->runs))
        return must_format("%" PRIu32 " of %" PRIu32 " replay%s had the inputs of a direct pass, "
                           "and gave its results (%" PRIu64 " element%s)",
                           verdict->replays_compared, replays, plural(replays), verdict->elements,
                           plural(verdict->elements));
    return must_format("%" PRIu64 " element%s compared, over %" PRIu64 " step%s and %" PRIu32
                       " replay%s",
                       verdict->elements, plural(verdict->elements), verdict->steps,
                       plural(verdict->steps), replays, plural(replays));
}

static void print_match(FILE *out, const char *heading, const struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    bool compared = !is_alone(verdict->runs) || verdict->replays_compared;

    print_headline(out, heading,
                   compared ? describe_comparison(verdict) : describe_machines(verdict));
    if (!compared)
        return;
    if (verdict->machines_checked)
        print_item(out, "asserts", describe_machines(verdict));
    if (!verdict->largest_op) {
        print_item(out, "largest", must_format("relative error 0, at every index"));
        return;
    }
    print_item(out, "largest", worst_element_text(NULL, &verdict->largest));
    print_item(out, "",
               must_format("in %s, %s", name_of(run, verdict->largest_op).text,
                           when_phrase(verdict->runs, run, verdict->largest_op).text));
}

static void print_coverage(FILE *out, const struct verdict *verdict)
{
    const struct coverage *coverage = &verdict->coverage;
    int attached = verdict->runs.eager->adapter + verdict->runs.replay->adapter;
    static const char *const adapter[] = {
        "not attached, so regions end with their allocations",
        "attached in one run only",
        "attached",
    };

    print_item(out, "coverage",
               must_format("%" PRIu64 " operation%s compared, %" PRIu64 " partly, %" PRIu64
                           " unchecked",
                           coverage->compared, plural(coverage->compared), coverage->partly,
                           coverage->unchecked));
    if (coverage->bypassed)
        print_item(out, "",
                   must_format("%" PRIu64
                               " call%s bypassed the hooks, and at best had a late probe",
                               coverage->bypassed, plural(coverage->bypassed)));
    print_item(out, "", must_format("PyTorch adapter %s", adapter[attached]));
}

static void print_second_run(FILE *out, const struct verdict *verdict)
{
    struct second_run second = second_run_for(verdict);
    bool same = second.eager && strcmp(second.eager, second.replay) == 0;

    if (second.unseen)
        print_item(out, "not seen", must_format("%s", second.unseen));
    if (same) {
        print_variables(out, "rerun with", second.replay);
    } else if (second.eager) {
        print_variables(out, "rerun eager", second.eager);
        print_variables(out, "and replay", second.replay);
    }
    second_run_free(&second);
}

static void print_verdict(FILE *out, const char *heading, const struct verdict *verdict)
{
    if (verdict->outcome == OUTCOME_DIVERGED) {
        print_finding(out, heading, verdict);
        print_second_run(out, verdict);
        print_further_findings(out, verdict);
        print_graph_hazards_briefly(out, verdict, 0);
        print_hazards_briefly(out, verdict, 0);
    } else if (verdict->graph_hazards.finding_count) {
        print_graph_hazard(out, heading, verdict);
        print_graph_hazards_briefly(out, verdict, 1);
        print_hazards_briefly(out, verdict, 0);
    } else if (verdict->outcome == OUTCOME_HAZARD) {
        print_hazards(out, heading, verdict);
    } else if (verdict->outcome == OUTCOME_MATCH) {
        print_match(out, heading, verdict);
    } else {
        print_headline(out, heading, must_format("%s", verdict->obstacle.reason));
        print_item(out, "next", must_format("%s", verdict->obstacle.advice));
        print_second_run(out, verdict);
    }
    print_unmatched_rules(out, verdict);
    if (!is_alone(verdict->runs) || verdict->replays_compared)
        print_coverage(out, verdict);
    for (uint32_t i = 0; i < verdict->note_count; i++)
        print_item(out, "note", must_format("%s", verdict->notes[i]));
}

static struct piece place_of(const struct verdict *verdict)
{
    const struct run *run = verdict->runs.replay;
    struct piece piece;

    snprintf(piece.text, sizeof piece.text, "rank %" PRIu32 " on device %" PRIu32,
             run->process.rank, run->gpu.ordinal);
    return piece;
}

static char *summarise(const struct verdict *verdict)
{
    const struct finding *finding = &verdict->finding;
    const struct run *run = verdict->runs.replay;
    struct piece place = place_of(verdict);

    if (verdict->outcome == OUTCOME_DIVERGED)
        return must_format("%s: diverged%s, at %s %s", place.text,
                           finding->explained_by_peer ? " after a peer" : "",
                           name_of(run, finding->replay).text,
                           when_phrase(verdict->runs, run, finding->replay).text);
    if (verdict->graph_hazards.finding_count)
        return must_format("%s: hazard, at %s in replay %" PRIu32, place.text,
                           brief_name(verdict->graph_hazards.items[0].name).text,
                           verdict->graph_hazards.items[0].replay);
    if (verdict->outcome == OUTCOME_HAZARD)
        return must_format("%s: hazard, %" PRIu64 " phase violation%s", place.text,
                           verdict->violations, plural(verdict->violations));
    if (verdict->outcome == OUTCOME_INCONCLUSIVE)
        return must_format("%s: inconclusive, %s", place.text, verdict->obstacle.reason);
    return must_format("%s: match, %" PRIu64 " element%s", place.text, verdict->elements,
                       plural(verdict->elements));
}

/* Those with something to say come first. */
static void print_other_ranks(FILE *out, const struct ruling *ruling)
{
    uint32_t shown = 0;

    for (int matches = 0; matches < 2; matches++)
        for (uint32_t i = 0; i < ruling->count && shown < MOST_RANKS; i++)
            if (i != ruling->lead && (ruling->verdicts[i].outcome == OUTCOME_MATCH) == matches)
                print_brief_item(out, shown++ ? "" : "others", summarise(&ruling->verdicts[i]));
    if (shown + 1 < ruling->count)
        print_item(out, "",
                   must_format("%" PRIu32 " more; --json lists them", ruling->count - shown - 1));
}

void render_text(const struct ruling *ruling, FILE *out)
{
    const struct verdict *lead = &ruling->verdicts[ruling->lead];
    const char *outcome = outcome_names[ruling->outcome];
    char *heading = ruling->count > 1 ? must_format("%s: %s", outcome, place_of(lead).text)
                                      : must_format("%s", outcome);

    print_verdict(out, heading, lead);
    free(heading);
    if (ruling->of_folders && ruling->outcome != OUTCOME_MATCH)
        print_item(out, "report", must_format("%s", lead->runs.replay->path));
    print_other_ranks(out, ruling);
    for (uint32_t i = 0; i < ruling->note_count; i++)
        print_item(out, "note", must_format("%s", ruling->notes[i]));
}
