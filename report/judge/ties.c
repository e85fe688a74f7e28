#include "report/judge/ties.h"

#include <math.h>

#include "report/judge/outputs.h"
#include "report/judge/ranking.h"

/* Larger parameters are structs, whose padding holds stack junk. */
enum { LARGEST_SCALAR = 8 };

static const struct op *previous_launch(const struct run *run, const struct op *node)
{
    for (const struct op *op = node; op > run->ops;)
        if ((--op)->next_launch == node - run->ops)
            return op;
    return NULL;
}

static bool holds_pointer(const struct op *op, struct span parameter)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        for (uint32_t i = 0; i < op_region(op, r)->arg_count; i++)
            if (op_region(op, r)->args[i] == parameter.begin)
                return true;
    return false;
}

static bool same_argument(const struct run *a_run, const struct op *a, const struct run *b_run,
                          const struct op *b, struct span parameter)
{
    struct snapshot first = values_load_arguments(a_run->values, a->site->args);
    struct snapshot second = values_load_arguments(b_run->values, b->site->args);
    bool same =
        first.form != SNAPSHOT_VALUES || second.form != SNAPSHOT_VALUES ||
        parameter.end > smaller(first.size, second.size) ||
        memcmp((const char *)first.data + parameter.begin,
               (const char *)second.data + parameter.begin, parameter.end - parameter.begin) == 0;

    snapshot_free(&first);
    snapshot_free(&second);
    return same;
}

/* A frozen seed or temperature flips choices too. Then a scalar that the runs shared at the node's
 * last launch has moved on in the eager run alone. */
static bool lags_in_an_argument(const struct pair *pair)
{
    struct runs runs = pair->runs;
    const struct op *earlier =
        in_graph(pair->replay) ? previous_launch(runs.replay, pair->replay) : NULL;

    if (!earlier || earlier->partner == NO_OP || !pair_launched_alike(pair))
        return false;
    const struct op *eager_earlier = &runs.eager->ops[earlier->partner];
    const struct layout *layout = &runs.replay->kernel_layouts[pair->replay->site->op.kernel];

    for (uint32_t i = 0; same_operation(runs, eager_earlier, earlier) && i < layout->count; i++) {
        struct span scalar = layout->parameters[i];

        if (scalar.end - scalar.begin <= LARGEST_SCALAR && !holds_pointer(pair->replay, scalar) &&
            !holds_pointer(pair->eager, scalar) &&
            same_argument(runs.eager, eager_earlier, runs.replay, earlier, scalar) &&
            same_argument(runs.replay, earlier, runs.replay, pair->replay, scalar) &&
            !same_argument(runs.eager, pair->eager, runs.replay, pair->replay, scalar))
            return true;
    }
    return false;
}

bool device_broke_tie(struct runs runs, const struct finding *finding)
{
    struct pair pair;

    if (op_kind(finding->eager) != OP_KERNEL || finding->inputs.state == INPUTS_DIFFER)
        return false;
    pair_open(runs, (uint32_t)(finding->eager - runs.eager->ops), &pair);
    return (finding->inputs.near_tie ||
            ranking_has_tie(&pair, (uint32_t)(finding->region - op_region(pair.eager, 0)))) &&
           !lags_in_an_argument(&pair);
}

static bool scores_are_tied(const struct pair *download, const struct comparison *scores,
                            const struct comparison *choices)
{
    const struct element *choice = &choices->witnesses[WITNESS_WORST];
    uint64_t row = scores->compared / choices->compared;
    uint64_t first = worst_index(choices) * row;
    uint32_t width = dtype_size(scores->dtype);
    struct snapshot values = load_after(download->runs.eager, download->eager, 0);
    bool tied = values.form == SNAPSHOT_VALUES &&
                larger(choice->eager_bits, choice->replay_bits) < row &&
                (first + row) * width <= values.size;

    if (tied) {
        uint64_t eager = load_bits(values.data, (first + choice->eager_bits) * width, width);
        uint64_t replay = load_bits(values.data, (first + choice->replay_bits) * width, width);

        tied = fabs(element_value(scores->dtype, eager) - element_value(scores->dtype, replay)) <=
               2 * scores->error.absolute;
    }
    snapshot_free(&values);
    return tied;
}

static bool may_be_chosen_from(struct runs runs, uint32_t download,
                               const struct comparison *choices)
{
    const struct element *choice = &choices->witnesses[WITNESS_WORST];
    struct pair pair;

    pair_open(runs, download, &pair);
    if (!region_count(pair.eager) || pair.counterpart[0] == NO_REGION)
        return false;
    struct comparison scores =
        compare_output(&pair, 0, WRITE_WHOLE, DTYPE_UNKNOWN, &(struct circumstances){0});

    return dtype_is_float(scores.dtype) && scores.error.scaled > 0 &&
           larger(choice->eager_bits, choice->replay_bits) < scores.compared &&
           (rounding_may_flip(scores.error, choices->wrong, choices->compared) ||
            scores_are_tied(&pair, &scores, choices));
}

const struct op *host_broke_tie(struct runs runs, const struct finding *finding)
{
    const struct comparison *choices = &finding->comparison;

    if (!choices->has_witnesses || choices->missing)
        return NULL;
    for (const struct op *op = finding->eager; op > runs.eager->ops;) {
        if ((--op)->step + 1 < finding->eager->step)
            break;
        if (op_kind(op) == OP_DOWNLOAD &&
            may_be_chosen_from(runs, (uint32_t)(op - runs.eager->ops), choices))
            return op;
    }
    return NULL;
}
