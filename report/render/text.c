/* report/render/text.c: the verdict first, then its evidence and the next step, a label a line. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/render/assert_text.h"
#include "report/render/layout.h"
#include "report/render/render.h"

enum { MOST_RANKS = 4 };

const char *const outcome_names[] = {"match", "diverged", "hazard", "inconclusive"};

static struct piece name_of(const struct run *run, const struct op *op)
{
    return brief_name(op_name(run, op));
}

static struct piece when(struct runs runs, const struct run *run, const struct op *op)
{
    uint64_t step = step_of(runs, op);
    struct piece piece;

    if (in_graph(op))
        snprintf(piece.text, sizeof piece.text, "in replay %" PRIu32 " (step %" PRIu64 ")",
                 op->replay, step);
    else if (op->beside_capture)
        snprintf(piece.text, sizeof piece.text, "during a capture, outside its graph");
    else if (op->replay)
        snprintf(piece.text, sizeof piece.text, "after replay %" PRIu32 " (step %" PRIu64 ")",
                 op->replay, step);
    else if (run->replays)
        snprintf(piece.text, sizeof piece.text, "before the first replay");
    else
        snprintf(piece.text, sizeof piece.text, "in step %" PRIu64, step);
    return piece;
}

static void append_list(struct piece *piece, const uint32_t *numbers, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        size_t used = strlen(piece->text);

        snprintf(piece->text + used, sizeof piece->text - used, "%s%" PRIu32 "%s", i ? ", " : " [",
                 numbers[i], i + 1 == count ? "]" : "");
    }
}

static bool has_shape(const struct region *region, const struct comparison *comparison)
{
    return region && region_is_whole_tensor(region) && region->dtype == comparison->dtype;
}

static struct piece type_of(const struct region *region, const struct comparison *comparison)
{
    struct piece piece;

    snprintf(piece.text, sizeof piece.text, "%s%s",
             comparison->dtype == DTYPE_UNKNOWN ? "untyped bytes" : dtype_names[comparison->dtype],
             comparison->dtype_inferred && comparison->dtype != DTYPE_UNKNOWN ? ", inferred" : "");
    if (has_shape(region, comparison))
        append_list(&piece, region->shape, region->rank);
    return piece;
}

static struct piece index_of(const struct region *region, const struct comparison *comparison)
{
    uint64_t index = worst_index(comparison);
    uint32_t position[MAX_RANK];
    struct piece piece;

    snprintf(piece.text, sizeof piece.text, "%s %" PRIu64,
             comparison->by_digests ? "in the chunk from index" : "at index", index);
    if (!has_shape(region, comparison) || region->rank < 2)
        return piece;
    for (unsigned axis = region->rank; axis-- > 0; index /= region->shape[axis])
        position[axis] = (uint32_t)(index % region->shape[axis]);
    append_list(&piece, position, region->rank);
    return piece;
}

static struct piece value_of(enum dtype dtype, uint64_t bits, int digits)
{
    struct piece piece;

    if (isnan(element_value(dtype, bits)))
        return (struct piece){"nan"};
    if (dtype_is_float(dtype))
        snprintf(piece.text, sizeof piece.text, "%.*g", digits, element_value(dtype, bits));
    else if (dtype == DTYPE_UINT64)
        snprintf(piece.text, sizeof piece.text, "%" PRIu64, bits);
    else
        snprintf(piece.text, sizeof piece.text, "%" PRId64,
                 dtype == DTYPE_INT64 ? (int64_t)bits : (int64_t)element_value(dtype, bits));
    return piece;
}

static char *describe_worst(const struct region *region, const struct comparison *comparison)
{
    const struct element *worst = &comparison->witnesses[WITNESS_WORST];
    /* Enough digits to show the difference. */
    int digits = (int)fmin(17, fmax(6, 3 - log10(comparison->max_rel_err)));

    if (comparison->by_digests && !isfinite(comparison->max_rel_err))
        return must_format("%s, by digests alone", index_of(region, comparison).text);
    if (comparison->by_digests)
        return must_format("relative error about %.3g %s, by digests alone",
                           comparison->max_rel_err, index_of(region, comparison).text);
    return must_format("relative error %.3g %s: eager %s, replay %s", comparison->max_rel_err,
                       index_of(region, comparison).text,
                       value_of(comparison->dtype, worst->eager_bits, digits).text,
                       value_of(comparison->dtype, worst->replay_bits, digits).text);
}

static char *describe_count(const char *lead, const struct region *region,
                            const struct comparison *comparison)
{
    uint64_t total = comparison->compared + comparison->missing;
    uint64_t wrong = comparison->wrong + comparison->missing;
    struct piece missing = {""};

    if (comparison->missing)
        snprintf(missing.text, sizeof missing.text, "; the replay lacks %" PRIu64 " of them",
                 comparison->missing);
    return must_format("%s%s%" PRIu64 " of %" PRIu64 " element%s differ%s (%s)%s", lead,
                       comparison->by_digests && comparison->wrong ? "up to " : "", wrong, total,
                       plural(total), wrong == 1 ? "s" : "", type_of(region, comparison).text,
                       missing.text);
}

static char *describe_writer(const char *who, struct runs runs, const struct run *run,
                             struct writer writer)
{
    if (!writer.op)
        return must_format("%s: nothing on record", who);
    return must_format("%s: %s%s, %s", who, writer.seen && !writer.contested ? "" : "perhaps ",
                       name_of(run, writer.op).text, when(runs, run, writer.op).text);
}

static void print_inputs(FILE *out, const struct verdict *verdict)
{
    static const char *const states[INPUTS_STATE_COUNT] = {
        [INPUTS_NONE] = "none in device memory",
        [INPUTS_EQUAL] = "equal, bit for bit",
        [INPUTS_ROUNDED] = "equal, up to rounding",
        [INPUTS_UNCHECKED] = "equal where checked, but part of them was not",
        [INPUTS_DIFFER_ELSEWHERE] = "equal where the eager run's kernels wrote them; elsewhere ",
        [INPUTS_DIFFER] = "not equal: ",
    };
    const struct inputs *inputs = &verdict->finding.inputs;
    const char *lead = inputs->state == INPUTS_DIFFER && inputs->in_place
                           ? "not equal in the buffer that it writes: "
                           : states[inputs->state];

    if (inputs->state < INPUTS_DIFFER_ELSEWHERE) {
        print_item(out, "inputs", must_format("%s", lead));
        return;
    }
    print_item(out, "inputs", describe_count(lead, inputs->region, &inputs->comparison));
    if (!inputs->comparison.wrong)
        return;
    print_item(out, "written by",
               describe_writer("eager", verdict->runs, verdict->runs.eager, inputs->eager_writer));
    print_item(
        out, "",
        describe_writer("replay", verdict->runs, verdict->runs.replay, inputs->replay_writer));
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
    if (finding->consequence == CONSEQUENCE_SHARED)
        return must_format("in step %" PRIu64
                           " wrong values were left where other processes read them",
                           finding->consequence_step);
    if (finding->consequence == CONSEQUENCE_BURIED)
        return must_format("later kernels read the wrong values; in their results the error is "
                           "lost in rounding noise");
    return must_format("later kernels read the wrong values, and nothing made from them agrees");
}

static void print_finding(FILE *out, const char *heading, const struct verdict *verdict)
{
    const struct finding *finding = &verdict->finding;
    const struct run *run = verdict->runs.replay;

    print_headline(out, heading,
                   must_format("%s%s first went wrong %s", finding->uncertain ? "perhaps " : "",
                               name_of(run, finding->replay).text,
                               when(verdict->runs, run, finding->replay).text));
    if (!same_operation(verdict->runs, finding->eager, finding->replay))
        print_item(out, "eager ran",
                   must_format("%s", name_of(verdict->runs.eager, finding->eager).text));
    print_item(out, "output", describe_count("", finding->region, &finding->comparison));
    if (finding->comparison.wrong)
        print_item(out, "largest", describe_worst(finding->region, &finding->comparison));
    print_inputs(out, verdict);
    if (finding->consequence == CONSEQUENCE_UNLIKE_OWN_PASS)
        print_item(out, "eager",
                   must_format("the same run's direct pass over the same data, %s",
                               when(verdict->runs, run, finding->eager).text));
    else
        print_item(out, "effect", describe_consequence(finding));
    print_item(out, "next", must_format("%s", finding->advice));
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
    print_item(out, "largest", describe_worst(NULL, &verdict->largest));
    print_item(out, "",
               must_format("in %s, %s", name_of(run, verdict->largest_op).text,
                           when(verdict->runs, run, verdict->largest_op).text));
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

static void print_verdict(FILE *out, const char *heading, const struct verdict *verdict)
{
    if (verdict->outcome == OUTCOME_DIVERGED) {
        print_finding(out, heading, verdict);
        print_hazards_briefly(out, verdict, 0);
    } else if (verdict->outcome == OUTCOME_HAZARD) {
        print_hazards(out, heading, verdict);
    } else if (verdict->outcome == OUTCOME_MATCH) {
        print_match(out, heading, verdict);
    } else {
        print_headline(out, heading, must_format("%s", verdict->obstacle.reason));
        print_item(out, "next", must_format("%s", verdict->obstacle.advice));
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
                           when(verdict->runs, run, finding->replay).text);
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
    char *heading = ruling->of_folders ? must_format("%s: %s", outcome, place_of(lead).text)
                                       : must_format("%s", outcome);

    print_verdict(out, heading, lead);
    free(heading);
    if (ruling->of_folders)
        print_item(out, "report", must_format("%s", lead->runs.replay->path));
    print_other_ranks(out, ruling);
    for (uint32_t i = 0; i < ruling->note_count; i++)
        print_item(out, "note", must_format("%s", ruling->notes[i]));
}
