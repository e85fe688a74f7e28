/* report/cause/scalars.c: the by-value arguments in which the victim's two launches differ.
 * Arguments also carry sizes and stack junk, so each is held against the node's other launches. */
#include <math.h>

#include "report/cause/scene.h"

enum { HALF = 2, WORD = 4, WIDE = 8, LONG_STRUCT = 64 };

/* Numbers that programs pass are far from the ends of the range; integers read as floats are not.
 */
#define LEAST_ORDINARY 1e-12
#define RATIO_SLACK 0.02

struct launch_arguments {
    const struct run *run;
    const struct op *op;
    struct snapshot bytes;
};

static struct launch_arguments arguments_of(const struct run *run, const struct op *op)
{
    return (struct launch_arguments){run, op, values_load_arguments(run->values, op->site->args)};
}

static uint64_t bits_at(const struct launch_arguments *arguments, uint64_t offset, uint32_t width)
{
    return offset + width <= arguments->bytes.size ? load_bits(arguments->bytes.data, offset, width)
                                                   : 0;
}

/* The last word may be short. */
static uint32_t word_at(const struct launch_arguments *arguments, uint64_t offset)
{
    uint32_t word = 0;

    if (offset < arguments->bytes.size)
        memcpy(&word, (const char *)arguments->bytes.data + offset,
               smaller(WORD, arguments->bytes.size - offset));
    return word;
}

static struct span parameter_at(const struct launch_arguments *arguments, uint64_t offset)
{
    const struct layout *layout = &arguments->run->kernel_layouts[arguments->op->site->op.kernel];

    for (uint32_t i = 0; i < layout->count; i++)
        if (offset >= layout->parameters[i].begin && offset < layout->parameters[i].end)
            return layout->parameters[i];
    return layout->count ? (struct span){0} : (struct span){0, arguments->bytes.size};
}

static bool is_in_address(const struct launch_arguments *arguments, uint64_t offset)
{
    struct span parameter = parameter_at(arguments, offset);
    uint64_t bits = bits_at(arguments, offset / WIDE * WIDE, WIDE);

    return parameter.end - parameter.begin >= WIDE &&
           (run_holds_address(arguments->run, bits) || is_host_address(bits));
}

bool are_ordinary_numbers(double a, double b)
{
    double least = fmin(a ? fabs(a) : 1, b ? fabs(b) : 1);
    double most = fmax(isinf(a) ? 1 : fabs(a), isinf(b) ? 1 : fabs(b));

    return !isnan(a) && !isnan(b) && least >= LEAST_ORDINARY && most <= 1 / LEAST_ORDINARY;
}

/* Nothing on record gives an argument's type, so it is told from the two values. */
static struct scalar read_scalar(const struct scene *scene, const struct launch_arguments both[2],
                                 uint32_t offset)
{
    uint32_t start = offset / WIDE * WIDE;
    struct span parameter = parameter_at(&both[0], offset);
    bool wide = parameter.begin == start && parameter.end == start + WIDE;
    uint64_t whole[2] = {bits_at(&both[0], start, WIDE), bits_at(&both[1], start, WIDE)};
    uint32_t words[2] = {word_at(&both[0], offset), word_at(&both[1], offset)};
    double doubles[2] = {element_value(DTYPE_FLOAT64, whole[0]),
                         element_value(DTYPE_FLOAT64, whole[1])};
    double floats[2] = {element_value(DTYPE_FLOAT32, words[0]),
                        element_value(DTYPE_FLOAT32, words[1])};
    bool long_fraction =
        (uint32_t)whole[0] > UINT16_MAX && (uint32_t)whole[0] != (uint32_t)whole[1];
    enum dtype dtype = scene->finding->comparison.dtype;

    if (parameter.end - parameter.begin == HALF && dtype_is_float(dtype) &&
        dtype_size(dtype) == HALF) {
        floats[0] = element_value(dtype, (uint16_t)words[0]);
        floats[1] = element_value(dtype, (uint16_t)words[1]);
    }
    if (parameter.end - parameter.begin >= WIDE && whole[0] != whole[1] &&
        are_ordinary_numbers(doubles[0], doubles[1]) &&
        (dtype == DTYPE_FLOAT64 || (wide && long_fraction)))
        return (struct scalar){STRENGTH_NONE, start, true, true, doubles[0], doubles[1]};
    if (are_ordinary_numbers(floats[0], floats[1]))
        return (struct scalar){STRENGTH_NONE, offset, true, false, floats[0], floats[1]};
    if (wide)
        return (struct scalar){STRENGTH_NONE,
                               start,
                               false,
                               true,
                               (double)(int64_t)whole[0],
                               (double)(int64_t)whole[1]};
    return (struct scalar){STRENGTH_NONE,     offset,           false, false,
                           (int32_t)words[0], (int32_t)words[1]};
}

struct history {
    bool was_equal;    /* in an earlier launch */
    bool was_harmless; /* it differed in one, whose output agreed */
    bool varies;       /* over the eager run's steps */
};

static struct history history_of(const struct scene *scene, uint32_t offset, uint32_t now)
{
    struct history history = {0};

    for (uint32_t i = 0; i < scene->earlier_count + scene->later_count; i++) {
        bool earlier = i < scene->earlier_count;
        const struct op *node =
            earlier ? scene->earlier[i] : scene->later[i - scene->earlier_count];
        const struct op *partner = eager_partner(scene->runs, node);

        if (!same_operation(scene->runs, partner, node))
            continue;
        struct launch_arguments eager = arguments_of(scene->runs.eager, partner);
        struct launch_arguments replay = arguments_of(scene->runs.replay, node);
        bool equal = word_at(&eager, offset) == word_at(&replay, offset);

        history.varies |= word_at(&eager, offset) != now;
        history.was_equal |= earlier && equal;
        history.was_harmless |= earlier && !equal;
        snapshot_free(&eager.bytes);
        snapshot_free(&replay.bytes);
    }
    return history;
}

static bool in_proportion(double a, double b, double c, double d)
{
    return a > 0 && b > 0 && c > 0 && d > 0 && fabs(a * d / (b * c) - 1) <= RATIO_SLACK;
}

/* A count of the elements, or one over it, as a mean has. */
static bool follows_from(struct size_gap gap, struct scalar scalar)
{
    double eager = (double)gap.eager;
    double replay = (double)gap.replay;

    return gap.subject && (in_proportion(scalar.eager, scalar.replay, eager, replay) ||
                           in_proportion(scalar.eager, scalar.replay, replay, eager));
}

static bool needs_its_grid(const struct op *op, double count)
{
    const struct operation *launch = &op->site->op;

    return ceil(count / launch->block[0]) == launch->grid[0];
}

/* A count that is rounded up to whole blocks gives each run's grid. */
static bool sets_the_grid(const struct pair *pair, struct scalar scalar)
{
    return !scalar.is_float && pair->eager->site->op.grid[0] != pair->replay->site->op.grid[0] &&
           needs_its_grid(pair->eager, scalar.eager) && needs_its_grid(pair->replay, scalar.replay);
}

/* Whether the eager run has just copied that many elements into one of the victim's inputs. */
static bool counts_an_input(const struct scene *scene, double count)
{
    const struct op *victim = scene->pair.eager;

    for (uint32_t r = 0; r < region_count(victim); r++) {
        const struct region *input = op_region(victim, r);
        uint32_t index = victim->seen[r].writer;
        const struct op *copy = index == NO_OP ? NULL : &scene->runs.eager->ops[index];

        if (copy && (op_kind(copy) == OP_UPLOAD || op_kind(copy) == OP_COPY) &&
            copy->step == victim->step && region_count(copy) && input->dtype != DTYPE_UNKNOWN &&
            op_region(copy, 0)->address == input->address &&
            (double)op_region(copy, 0)->size == count * dtype_size(input->dtype))
            return true;
    }
    return false;
}

static enum strength weigh(const struct scene *scene, struct scalar scalar, struct history history)
{
    if (follows_from(scene->padding, scalar) || follows_from(scene->shortfall, scalar) ||
        sets_the_grid(&scene->pair, scalar) || (history.was_harmless && !history.varies))
        return STRENGTH_POSSIBLE;
    if (scalar.is_float)
        return history.was_harmless ? STRENGTH_LIKELY : STRENGTH_SURE;
    return history.varies && !history.was_harmless ? STRENGTH_LIKELY : STRENGTH_WEAK;
}

static void count_integer(struct scene *scene, struct scalar scalar, struct history history)
{
    const struct finding *finding = scene->finding;
    struct span wrong = finding->comparison.wrong_span;

    scene->scalars.integers++;
    scene->scalars.larger += scalar.replay > scalar.eager;
    scene->scalars.new_integers += history.was_equal && !history.was_harmless;
    scene->scalars.stops_short |=
        scalar.eager > scalar.replay &&
        (in_proportion(scalar.eager, scalar.replay, (double)wrong.end, (double)wrong.begin) ||
         counts_an_input(scene, scalar.eager));
}

void scalars_gather(struct scene *scene)
{
    const struct pair *pair = &scene->pair;

    if (!in_graph(pair->replay) || !pair->same_kernel || op_kind(pair->eager) != OP_KERNEL)
        return;
    struct launch_arguments both[2] = {arguments_of(scene->runs.eager, pair->eager),
                                       arguments_of(scene->runs.replay, pair->replay)};

    for (uint32_t at = 0; both[0].bytes.size == both[1].bytes.size && at < both[0].bytes.size;
         at += WORD) {
        if (word_at(&both[0], at) == word_at(&both[1], at) || !parameter_at(&both[0], at).end ||
            is_in_address(&both[0], at) || is_in_address(&both[1], at))
            continue;
        struct scalar scalar = read_scalar(scene, both, at);
        struct history history = history_of(scene, at, word_at(&both[0], at));

        scalar.strength = weigh(scene, scalar, history);
        if (!scalar.is_float && (history.varies || !history.was_harmless))
            count_integer(scene, scalar, history);
        if (scalar.strength > scene->scalars.best.strength)
            scene->scalars.best = scalar;
        if (scalar.is_wide)
            at = scalar.offset + WORD;
    }
    /* A long struct keeps its junk, which is the likelier reading where more has changed. */
    struct span parameter = parameter_at(&both[0], scene->scalars.best.offset);

    if (scene->scalars.best.strength == STRENGTH_SURE &&
        (scene->scalars.new_integers > 1 ||
         (scene->lead_count && scene->leads[0].strength >= STRENGTH_LIKELY)) &&
        parameter.end - parameter.begin > LONG_STRUCT)
        scene->scalars.best.strength = STRENGTH_LIKELY;
    snapshot_free(&both[0].bytes);
    snapshot_free(&both[1].bytes);
}
