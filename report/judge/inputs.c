#include "report/judge/inputs.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/outputs.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

enum { LAUNCHES_LOOKED_BACK = 4 };

/* A kernel reads only part of a buffer, and nothing says which. The likeliest part is what the
 * eager run wrote last, then what its kernels wrote before, and then the rest. */
enum scope { SCOPE_ALL, SCOPE_WRITTEN_BY_STEPS, SCOPE_WRITTEN_LAST };

static void select_writes(const struct op *writer, const struct region *region, uint8_t *mask)
{
    for (uint32_t r = 0; r < region_count(writer); r++) {
        const struct region *written = op_region(writer, r);
        struct span span = writer->seen[r].written;

        if (written->owner != region->owner || !has_bit(writer->site->writes, r))
            continue;
        if (!changed(&writer->seen[r]))
            span.end = written->size;
        uint64_t begin = larger(written->address + span.begin, region->address);
        uint64_t end = smaller(written->address + span.end, region->address + region->size);

        if (begin < end)
            memset(mask + (begin - region->address), 1, end - begin);
    }
}

/* NULL selects everything. */
static uint8_t *mask_for(const struct pair *pair, uint32_t index, enum scope scope)
{
    const struct run *run = pair->runs.eager;
    const struct region *region = op_region(pair->eager, index);
    uint32_t last = pair->eager->seen[index].writer;

    if (scope == SCOPE_ALL || last == NO_OP || region->size > UINT32_MAX ||
        region->bounds == BOUNDS_CALL || (region->rank && run->owner_writers[region->owner] == 1))
        return NULL;
    uint8_t *mask = must_alloc(region->size, 1);

    select_writes(&run->ops[last], region, mask);
    for (const struct op *op = run->ops; scope == SCOPE_WRITTEN_BY_STEPS && op < pair->eager; op++)
        if (op_kind(op) == OP_KERNEL)
            select_writes(op, region, mask);
    return mask;
}

static bool changed_byte(const struct run *run, const struct op *op, uint32_t region,
                         uint64_t offset, uint32_t width)
{
    if (op_region(op, region)->access == ACCESS_WRITE)
        return true;
    struct snapshot before = load_before(run, op, region);
    struct snapshot after = load_after(run, op, region);
    uint8_t *mask = mask_of_change(&before, &after);
    bool found = !mask || memchr(mask + offset, 1, smaller(width, after.size - offset));

    free(mask);
    snapshot_free(&before);
    snapshot_free(&after);
    return found;
}

static bool wrote_at(const struct run *run, const struct op *op, uint32_t index, struct span bytes)
{
    const struct region *region = op_region(op, index);
    struct span span =
        region->access == ACCESS_WRITE ? (struct span){0, region->size} : op->seen[index].written;
    uint64_t size = op->seen[index].foreign_from ? op->seen[index].foreign_from : region->size;

    return bytes.begin >= region->address && bytes.begin < region->address + size &&
           spans_overlap(bytes.begin, bytes.end, region->address + span.begin,
                         region->address + span.end) &&
           changed_byte(run, op, index, bytes.begin - region->address,
                        (uint32_t)(bytes.end - bytes.begin));
}

/* Whether a kernel had a pointer to these bytes, and no probe looked at them. */
static bool may_have_written(const struct op *op, uint32_t index, uint32_t owner, struct span bytes)
{
    const struct region *region = op_region(op, index);

    if (op_kind(op) != OP_KERNEL || region->owner != owner || bytes.begin < region->address)
        return false;
    if (bytes.begin >= region->address + region->size)
        return region->bounds == BOUNDS_WINDOW;
    return !op->seen[index].before;
}

struct writer last_writer(const struct run *run, const struct op *reader, uint32_t index,
                          uint64_t offset, uint32_t width, bool past_windows)
{
    const struct region *read = op_region(reader, index);
    struct span bytes = {read->address + offset, read->address + offset + width};
    struct writer suspect = {0};

    for (const struct op *op = reader; op > run->ops;) {
        op--;
        for (uint32_t r = 0; op_kind(op) != OP_DOWNLOAD && r < region_count(op); r++) {
            if (wrote_at(run, op, r, bytes))
                return suspect.op ? suspect
                                  : (struct writer){op, true,
                                                    op->seen[r].contested ||
                                                        (op_region(op, r)->shared &&
                                                         op_region(op, r)->access != ACCESS_WRITE)};
            if (!suspect.op && op->site != reader->site &&
                may_have_written(op, r, read->owner, bytes) &&
                (past_windows || !op->seen[r].before))
                suspect.op = op;
        }
    }
    return suspect;
}

static void name_writers(const struct pair *pair, uint32_t region, struct inputs *inputs)
{
    const struct element *element = &inputs->comparison.witnesses[WITNESS_WORST];
    uint32_t width = dtype_size(inputs->comparison.dtype);

    inputs->eager_writer =
        last_writer(pair->runs.eager, pair->eager, region, element->offset, width, true);
    inputs->replay_writer =
        last_writer(pair->runs.replay, pair->replay, (uint32_t)pair->counterpart[region],
                    element->replay_offset, width, true);
}

/* Whether the two indices that the runs chose hold values within each other's rounding. */
static bool chose_between_equals(const struct pair *pair, uint32_t region,
                                 const struct difference *root, const struct comparison *input)
{
    const struct element *choice = &root->comparison.witnesses[WITNESS_WORST];
    uint64_t choices =
        op_region(pair->eager, root->region)->size / dtype_size(root->comparison.dtype);
    uint32_t width = dtype_size(input->dtype);
    struct snapshot values = load_before(pair->runs.eager, pair->eager, region);
    uint64_t row = values.form == SNAPSHOT_VALUES && choices ? values.size / width / choices : 0;
    uint64_t first = worst_index(&root->comparison) * row;
    bool tied = false;

    if (root->comparison.has_witnesses && choice->eager_bits < row && choice->replay_bits < row) {
        double eager = element_value(
            input->dtype, load_bits(values.data, (first + choice->eager_bits) * width, width));
        double replay = element_value(
            input->dtype, load_bits(values.data, (first + choice->replay_bits) * width, width));

        tied = fabs(eager - replay) <= 2 * input->error.absolute;
    }
    snapshot_free(&values);
    return tied;
}

static bool may_flip(const struct pair *pair, uint32_t region, const struct difference *root,
                     const struct comparison *input)
{
    const struct comparison *output = &root->comparison;

    if (dtype_is_float(output->dtype) || output->missing || op_kind(pair->eager) != OP_KERNEL)
        return false;
    return rounding_may_flip(input->error, output->wrong, output->compared) ||
           chose_between_equals(pair, region, root, input);
}

static bool agrees_from_other_leftovers(const struct pair *pair, uint32_t region)
{
    struct circumstances plain = {0};
    struct snapshot before = load_before(pair->runs.eager, pair->eager, region);
    struct snapshot after = load_after(pair->runs.eager, pair->eager, region);
    uint8_t *written = changed(&pair->eager->seen[region]) ? mask_of_change(&before, &after) : NULL;
    bool agrees = false;

    if (written && compare_input(pair, region, written, &plain).agreement == DIFFERENT) {
        enum agreement output =
            compare_output(pair, region, WRITE_CHANGED, DTYPE_UNKNOWN, &plain).agreement;

        agrees = output != DIFFERENT && output != NOT_COMPARED;
    }
    free(written);
    snapshot_free(&before);
    snapshot_free(&after);
    return agrees;
}

/* What a buffer held is no input if an earlier launch of the node agreed though that differed. */
static bool is_only_overwritten(const struct pair *pair, uint32_t region)
{
    const struct run *run = pair->runs.replay;
    int left = in_graph(pair->replay) ? LAUNCHES_LOOKED_BACK : 0;

    for (const struct op *op = pair->replay; left > 0 && op > run->ops;) {
        struct pair earlier;

        op--;
        if (!in_graph(op) || op->partner == NO_OP ||
            node_key(run, op->site) != node_key(run, pair->replay->site))
            continue;
        left--;
        pair_open(pair->runs, op->partner, &earlier);
        for (uint32_t e = 0; earlier.same_kernel && e < region_count(earlier.eager); e++)
            if (op_region(earlier.eager, e)->args[0] == op_region(pair->eager, region)->args[0] &&
                earlier.counterpart[e] != NO_REGION && agrees_from_other_leftovers(&earlier, e))
                return true;
    }
    return false;
}

static bool may_be_input(const struct pair *pair, uint32_t region)
{
    const struct region *described = op_region(pair->eager, region);

    if (described->write_only)
        return false;
    if (described->access != ACCESS_UNKNOWN && op_kind(pair->eager) != OP_KERNEL)
        return described->access == ACCESS_READ;
    /* What nobody wrote is a fresh output, unless its writer went unprobed. */
    return pair_is_steady(pair, region) && pair->counterpart[region] != NO_REGION &&
           (output_write(pair, region) == WRITE_NONE || pair->eager->seen[region].writer != NO_OP);
}

static bool is_input(const struct pair *pair, uint32_t region)
{
    return may_be_input(pair, region) &&
           (op_kind(pair->eager) != OP_KERNEL || output_write(pair, region) == WRITE_NONE ||
            !is_only_overwritten(pair, region));
}

static enum inputs_state state_of(const struct comparison *comparison, enum scope scope)
{
    if (comparison->agreement == DIFFERENT)
        return scope == SCOPE_ALL ? INPUTS_DIFFER_ELSEWHERE : INPUTS_DIFFER;
    if (comparison->partial)
        return INPUTS_UNCHECKED;
    return comparison->agreement > SAME_BITS ? INPUTS_ROUNDED : INPUTS_EQUAL;
}

/* Nothing says where a buffer in a window ends, unless its last writer stayed inside. */
static bool may_outreach_window(const struct pair *pair, uint32_t index)
{
    const struct region *region = op_region(pair->eager, index);
    uint32_t last = pair->eager->seen[index].writer;

    if (region->bounds != BOUNDS_WINDOW)
        return false;
    const struct op *writer = last == NO_OP ? NULL : &pair->runs.eager->ops[last];

    return !writer || (op_kind(writer) != OP_KERNEL &&
                       region_span(op_region(writer, 0)).end > region_span(region).end);
}

/* Returns how telling the input is; 0 if it agrees. */
static int weigh_input(const struct pair *pair, uint32_t region, const struct difference *root,
                       struct inputs *input)
{
    struct circumstances circumstances = root->circumstances;
    bool in_place = output_write(pair, region) != WRITE_NONE && op_kind(pair->eager) != OP_DOWNLOAD;

    circumstances.other_algorithm = false;
    *input = (struct inputs){.region = op_region(pair->eager, region), .in_place = in_place};
    input->replay_region = op_region(pair->replay, (uint32_t)pair->counterpart[region]);
    for (int scope = SCOPE_WRITTEN_LAST; scope >= SCOPE_ALL; scope--) {
        uint8_t *mask = mask_for(pair, region, scope);

        input->comparison = compare_input(pair, region, mask, &circumstances);
        input->state = state_of(&input->comparison, scope);
        input->written_last = scope == SCOPE_WRITTEN_LAST;
        free(mask);
        if (input->comparison.agreement == DIFFERENT)
            return 1 + 2 * scope + !in_place;
    }
    input->near_tie =
        input->state == INPUTS_ROUNDED && may_flip(pair, region, root, &input->comparison);
    if (may_outreach_window(pair, region))
        input->state = INPUTS_UNCHECKED;
    return 0;
}

struct inputs input_explain(const struct pair *pair, uint32_t region, const struct difference *root)
{
    struct inputs input = {0};

    if (pair->counterpart[region] == NO_REGION || !may_be_input(pair, region))
        return input;
    weigh_input(pair, region, root, &input);
    input.perhaps_unread = !is_input(pair, region);
    return input;
}

struct inputs inputs_explain(struct runs runs, const struct difference *root)
{
    struct inputs inputs = {0};
    enum inputs_state state = INPUTS_NONE;
    bool near_tie = false;
    bool padded = false;
    uint32_t telling_region = 0;
    int most_telling = 0;
    struct pair pair;

    pair_open(runs, root->op, &pair);
    if (pair.eager->site->op.incomplete || pair.replay->site->op.incomplete)
        state = INPUTS_UNCHECKED;
    for (uint32_t r = 0; r < region_count(pair.eager); r++) {
        struct inputs input;

        if (!is_input(&pair, r) || pair.counterpart[r] == NO_REGION)
            continue;
        int telling = weigh_input(&pair, r, root, &input);

        state = input.state > state ? input.state : state;
        near_tie |= input.near_tie;
        padded |= input.region->bounds == BOUNDS_TENSOR &&
                  op_region(pair.replay, pair.counterpart[r])->size > input.region->size;
        if (telling > most_telling) {
            most_telling = telling;
            telling_region = r;
            inputs = input;
        }
    }
    inputs.state = state;
    inputs.padded = padded;
    inputs.near_tie = near_tie && state != INPUTS_DIFFER;
    if (most_telling)
        name_writers(&pair, telling_region, &inputs);
    return inputs;
}
