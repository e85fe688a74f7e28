/* report/cause/frozen_rng.c: a kernel draws from other generator state. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "report/cause/rules.h"

/* Whether a word of the name starts as one of these does. */
static bool is_named_for_chance(const char *name)
{
    static const char *const stems[] = {
        "rand", "curand",  "philox",    "threefry",     "rng",    "prng",  "dropout",
        "seed", "uniform", "bernoulli", "distribution", "gumbel", "noise", "multinomial",
    };

    for (const char *at = name; *at; at++) {
        bool starts_word = at == name || !isalpha((unsigned char)at[-1]) ||
                           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));

        for (size_t i = 0; starts_word && i < sizeof stems / sizeof *stems; i++)
            if (strncasecmp(at, stems[i], strlen(stems[i])) == 0)
                return true;
    }
    return false;
}

/* Draws have no order, unlike a fill or a ramp: they rise and fall from element to element. */
static bool output_is_scattered(const struct scene *scene)
{
    enum { LOOKED_AT = 256, FEWEST = 16, TURNS_ONE_IN = 8 };
    const struct finding *finding = scene->finding;
    struct snapshot values = load_after(scene->runs.eager, finding->eager,
                                        region_index(finding->eager, finding->region));
    enum dtype dtype = finding->comparison.dtype;
    uint32_t width = dtype_size(dtype);
    uint64_t end = values.form == SNAPSHOT_VALUES ? finding->comparison.wrong_span.end : 0;
    uint64_t count = smaller(smaller(end, values.size) / width, LOOKED_AT);
    uint64_t turns = 0;
    double last_slope = 0;

    for (uint64_t i = 1; i < count; i++) {
        double slope = element_value(dtype, load_bits(values.data, i * width, width)) -
                       element_value(dtype, load_bits(values.data, (i - 1) * width, width));

        turns += slope * last_slope < 0;
        last_slope = slope ? slope : last_slope;
    }
    snapshot_free(&values);
    return count >= FEWEST && turns * TURNS_ONE_IN >= count;
}

/* A framework passes the state by value eagerly, and by pointer in a graph. */
static bool node_has_more_pointers(const struct pair *pair)
{
    return pair->same_kernel && region_count(pair->replay) > region_count(pair->eager);
}

struct fit fit_frozen_rng(const struct scene *scene, const struct lead *lead)
{
    const struct scalar *scalar = &scene->scalars.best;
    const struct op *node = scene->pair.replay;

    if (lead || !in_graph(node) || op_kind(node) != OP_KERNEL ||
        (scalar->is_float && scalar->strength >= STRENGTH_LIKELY))
        return NO_FIT;
    bool named = is_named_for_chance(op_name(scene->runs.replay, node));
    bool counter = scalar->strength >= STRENGTH_WEAK && !scalar->is_float;

    if (named && node_has_more_pointers(&scene->pair))
        return (struct fit){
            STRENGTH_SURE,
            .evidence = must_format("It draws other numbers than the eager run. The node takes its "
                                    "seed and offset from the generator that it was captured "
                                    "with, which is not in the eager run's state."),
            .advice = "Seed the captured generator in place, and do so again after warming up.",
        };
    if (counter && (named || (scalar->is_wide && fabs(scalar->eager) > UINT32_MAX) ||
                    (scene->finding->inputs.state == INPUTS_NONE && output_is_scattered(scene))))
        return (struct fit){
            named ? STRENGTH_SURE : STRENGTH_LIKELY,
            .evidence = must_format("%s. It looks like a seed or an offset, so each replay draws "
                                    "the same numbers.",
                                    scalar_phrase(scene).text),
        };
    return named || (counter && scalar->is_wide) ? POSSIBLE_FIT : NO_FIT;
}
