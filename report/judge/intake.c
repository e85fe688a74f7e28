#include "report/judge/intake.h"

#include "report/judge/outputs.h"
#include "report/judge/survey.h"
#include "report/read/alloc.h"
#include "report/read/flow.h"

/* One region of the reader. Its snapshots are loaded and compared only when a mark asks. */
struct input {
    const struct pair *pair;
    const struct circumstances *circumstances;
    uint32_t region;
    struct span span;
    bool visible;
    bool loaded;
    bool compared;
    struct snapshot eager;
    struct snapshot replay;
    struct comparison comparison;
};

static struct input input_of(const struct pair *pair, uint32_t region,
                             const struct circumstances *circumstances)
{
    uint64_t address = op_region(pair->eager, region)->address;
    int counterpart = pair->counterpart[region];

    return (struct input){
        .pair = pair,
        .circumstances = circumstances,
        .region = region,
        .span = {address, address + pair->limit[region]},
        .visible = counterpart != NO_REGION && pair->eager->seen[region].before &&
                   pair->replay->seen[counterpart].before,
    };
}

static const struct comparison *comparison_of(struct input *input)
{
    if (!input->compared)
        input->comparison = compare_input(input->pair, input->region, NULL, input->circumstances);
    input->compared = true;
    return &input->comparison;
}

static bool is_touched(const struct input *input, const struct mark *mark)
{
    return spans_overlap(input->span.begin, input->span.end, mark->span.begin, mark->span.end);
}

/* After unprobed work nothing says what noise to expect, but the reader's own probe shows it. */
static struct noise measure_noise(struct input *input, const struct noise_history *history)
{
    const struct comparison *seen = input->visible ? comparison_of(input) : NULL;

    if (!seen || seen->agreement == NOT_COMPARED)
        return history->worst;
    if (seen->agreement == SAME_BITS || !dtype_is_float(seen->dtype))
        return (struct noise){0};
    if (seen->doubt == DOUBT_UNTYPED)
        return UNTYPED_NOISE;
    enum dtype coarsest = coarser_dtype(seen->dtype, history->worst.coarsest);
    if (seen->missing || seen->error.scaled > noise_ceiling(coarsest))
        return history->worst;
    struct noise noise = noise_from_errors(seen->error, coarsest);

    noise.explained = true;
    return noise;
}

static struct noise gather_noise(struct input *input, const struct mark_list *marks,
                                 const struct noise_history *history)
{
    const struct pair *pair = input->pair;
    struct noise noise = {0};

    for (uint32_t i = 0; i < marks->count; i++)
        if (is_touched(input, &marks->items[i]))
            noise = noise_merge(noise, marks->items[i].noise);
    if (noise.blind && op_kind(pair->eager) != OP_DOWNLOAD && pair->replay && pair->eager->probed &&
        pair->replay->probed && (input->visible || !pair->replay->around))
        return measure_noise(input, history);
    return noise;
}

enum reading { READ_UNKNOWN, READ_IN_NEITHER_RUN, READ_IN_EAGER_RUN, READ_IN_BOTH_RUNS };

/* Whether the reader finds, in both runs, the very elements that the writers differed in. That
 * looks through copies that only one run makes, and exposes a pair that was no pair. */
static enum reading hear_witnesses(struct input *input, const struct mark *mark,
                                   const struct comparison *written)
{
    const struct pair *pair = input->pair;
    int counterpart = pair->counterpart[input->region];
    uint32_t width = dtype_size(written->dtype);
    enum reading reading = READ_UNKNOWN;

    if (!input->loaded) {
        input->eager = load_before(pair->runs.eager, pair->eager, input->region);
        input->replay = load_before(pair->runs.replay, pair->replay, counterpart);
        input->loaded = true;
    }
    if (input->eager.form != SNAPSHOT_VALUES || input->replay.form != SNAPSHOT_VALUES)
        return reading;
    for (int i = 0; i < WITNESS_COUNT; i++) {
        const struct element *witness = &written->witnesses[i];
        uint64_t address = mark->pointer + witness->offset;
        uint64_t offset = address - input->span.begin;
        uint64_t mapped;

        if (address < input->span.begin || address + width > input->span.end)
            continue;
        if (load_bits(input->eager.data, offset, width) != witness->eager_bits) {
            reading = reading == READ_UNKNOWN ? READ_IN_NEITHER_RUN : reading;
            continue;
        }
        if (replay_offset_of(pair->runs.eager, op_region(pair->eager, input->region),
                             op_region(pair->replay, counterpart), offset, &mapped) &&
            mapped + width <= input->replay.size &&
            load_bits(input->replay.data, mapped, width) == witness->replay_bits)
            return READ_IN_BOTH_RUNS;
        reading = READ_IN_EAGER_RUN;
    }
    return reading;
}

/* With no bytes to go by: whether the replay's reader got its memory from the writer's partner. */
static bool replay_reads_partner(const struct input *input, const struct difference *difference)
{
    const struct pair *pair = input->pair;
    const struct run *run = pair->runs.replay;
    uint32_t counterpart = (uint32_t)pair->counterpart[input->region];
    uint32_t partner = pair->runs.eager->ops[difference->op].partner;
    const struct region *written = op_region(&run->ops[partner], difference->counterpart);
    const struct region *read = op_region(pair->replay, counterpart);

    if (pair->replay->seen[counterpart].writer == partner ||
        flow_source(run, pair->replay, counterpart) == partner)
        return true;
    return written->owner == read->owner &&
           spans_overlap(written->address, written->address + written->size, read->address,
                         read->address + read->size);
}

/* What filled a static buffer before the capture can pass for the first step's work. It was not,
 * if at the node's next launch the eager run has written its input anew and the replay has not. */
static bool was_only_set_up(const struct input *input, const struct difference *difference)
{
    const struct pair *pair = input->pair;
    struct runs runs = pair->runs;
    int counterpart = pair->counterpart[input->region];
    struct pair next;

    if (!in_graph(pair->replay) || pair->replay->next_launch == NO_OP)
        return false;
    const struct graph *graphs = runs.replay->graphs;
    if (runs.eager->ops[difference->op].partner >=
        graphs[graphs[pair->replay->site->graph - 1].ancestor - 1].instantiated_at)
        return false;
    const struct op *relaunch = &runs.replay->ops[pair->replay->next_launch];
    if (relaunch->partner == NO_OP ||
        relaunch->seen[counterpart].writer != pair->replay->seen[counterpart].writer)
        return false;

    pair_open(runs, relaunch->partner, &next);
    for (uint32_t e = 0; e < region_count(next.eager); e++)
        if (next.counterpart[e] == counterpart && next.eager->seen[e].writer != NO_OP &&
            next.eager->seen[e].writer > pair->replay->partner)
            return true;
    return false;
}

static enum reading find_reading(struct input *input, const struct mark *mark,
                                 struct difference *difference)
{
    const struct pair *pair = input->pair;
    bool relayed = difference->kind == DIFFERENCE_RELAYED;
    bool suspected = difference->kind == DIFFERENCE_SUSPECTED;

    /* Which region of another kernel is which is a guess, so the eager run's word is taken. */
    if (!pair->replay || (!pair->same_kernel && !suspected))
        return READ_IN_BOTH_RUNS;
    if (pair->counterpart[input->region] == NO_REGION)
        return READ_IN_NEITHER_RUN;
    if (!relayed && was_only_set_up(input, difference))
        return READ_IN_EAGER_RUN;
    if (input->visible && difference->comparison.has_witnesses) {
        enum reading reading = hear_witnesses(input, mark, &difference->comparison);

        if (reading != READ_UNKNOWN)
            return reading;
    }
    const struct comparison *seen = input->visible ? comparison_of(input) : NULL;
    if (seen && seen->agreement != DIFFERENT && !seen->partial) {
        difference->healed |= relayed && dtype_is_float(seen->dtype);
        return READ_IN_EAGER_RUN;
    }
    if (suspected && !seen)
        return READ_IN_EAGER_RUN;
    return relayed || replay_reads_partner(input, difference) ? READ_IN_BOTH_RUNS
                                                              : READ_IN_EAGER_RUN;
}

/* Scratch is handed from one launch to the next, and overwritten unread. Indices that go on to
 * another kernel, as from a selection to a sort, are none. */
static bool is_scratch(const struct pair *reader, const struct difference *difference)
{
    const struct op *writer = &reader->runs.eager->ops[difference->op];
    const struct comparison *written = &difference->comparison;
    bool indices = !written->dtype_inferred && !dtype_is_float(written->dtype) &&
                   dtype_size(written->dtype) > 1;

    return difference->beside_agreement &&
           (!indices || writer->site->op.kernel == reader->eager->site->op.kernel);
}

static void gather_links(struct input *input, const struct mark_list *marks, struct trail *trail,
                         struct intake *intake)
{
    const struct pair *pair = input->pair;
    const struct region *region = op_region(pair->eager, input->region);
    struct span written = pair->eager->seen[input->region].written;
    bool in_place = has_bit(pair->eager->site->writes, input->region);

    for (uint32_t i = 0; i < marks->count; i++) {
        const struct mark *mark = &marks->items[i];

        if (mark->difference == NO_DIFFERENCE || !is_touched(input, mark))
            continue;
        struct difference *difference = &trail->differences[mark->difference];

        if (in_place && is_scratch(pair, difference))
            continue;
        enum reading reading = find_reading(input, mark, difference);
        if (reading == READ_IN_NEITHER_RUN)
            continue;
        bool this_buffer = has_own_bounds(region) || mark->pointer == region->address ||
                           mark->span.begin <= region->address;
        bool direct = this_buffer && pair_is_steady(pair, input->region);

        intake->circumstances.takes_difference |=
            direct && reading == READ_IN_BOTH_RUNS && difference->kind != DIFFERENCE_SUSPECTED &&
            difference->comparison.doubt == DOUBT_NONE && !difference->comparison.missing;
        *APPEND(intake->links, intake->link_count) = (struct link){
            mark->difference,
            reading == READ_IN_BOTH_RUNS,
            direct,
            direct && (!in_place ||
                       spans_overlap(region->address + written.begin, region->address + written.end,
                                     mark->span.begin, mark->span.end)),
        };
    }
}

static enum dtype coarsest_region(const struct op *op)
{
    enum dtype coarsest = DTYPE_UNKNOWN;

    for (uint32_t r = 0; op && r < region_count(op); r++)
        if (has_bit(op->site->steady, r) && dtype_size(op_region(op, r)->dtype) > 1)
            coarsest = coarser_dtype(coarsest, op_region(op, r)->dtype);
    return coarsest;
}

static enum dtype coarsest_named(const char *name)
{
    if (strcasestr(name, "bfloat16") || strstr(name, "bf16"))
        return DTYPE_BFLOAT16;
    return strstr(name, "Half") || strstr(name, "__half") || strstr(name, "f16") ||
                   strstr(name, "fp16")
               ? DTYPE_FLOAT16
               : DTYPE_UNKNOWN;
}

static bool has_untyped_region(const struct op *op)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (op_region(op, r)->dtype == DTYPE_UNKNOWN)
            return true;
    return false;
}

struct intake intake_gather(const struct pair *pair, const struct marks *marks, struct trail *trail,
                            const struct noise_history *history, struct tolerance tolerance)
{
    struct intake intake = {
        .circumstances = {
            .tolerance = tolerance,
            .measured =
                survey_surroundings(survey_of(tolerance.surveys, pair->runs.eager), pair->eager),
            .recent = noise_history_recent(history),
            .other_algorithm = op_kind(pair->eager) == OP_KERNEL && !pair_launched_alike(pair),
            .coarsest_region =
                coarser_dtype(coarsest_region(pair->eager), coarsest_region(pair->replay)),
        }};

    if (has_untyped_region(pair->eager))
        intake.circumstances.coarsest_named =
            coarsest_named(op_name(pair->runs.eager, pair->eager));
    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        const struct region *region = op_region(pair->eager, r);
        const struct mark_list *list = marks_of(marks, region->owner);
        struct input input = input_of(pair, r, &intake.circumstances);

        if (region->access == ACCESS_WRITE || !list || list->count == 0 ||
            (is_added_by_watch(pair->eager, r) && !has_bit(pair->eager->site->steady, r)))
            continue;
        if (!region->write_only)
            intake.circumstances.inputs =
                noise_merge(intake.circumstances.inputs, gather_noise(&input, list, history));
        gather_links(&input, list, trail, &intake);
        snapshot_free(&input.eager);
        snapshot_free(&input.replay);
    }
    return intake;
}
