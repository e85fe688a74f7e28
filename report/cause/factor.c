#include "report/cause/factor.h"

#include <math.h>

#include "report/cause/scene.h"

enum { WORD = 4, FEWEST_ELEMENTS = 8 };

/* As shares of the type's tolerance, and of the expected slope. */
#define LEAST_SLOPE 0.25
#define SLOPE_SLACK 0.33
#define COUNT_SLACK 0.01

static bool is_near(double actual, double expected, double slack)
{
    return fabs(actual - expected) <= slack * fabs(expected);
}

/* The kernel may multiply by the argument or divide by it. Digests give a slope with no sign. */
static bool gives_slope(double ratio, struct error_profile error)
{
    return error.sketched ? is_near(error.slope, fabs(ratio - 1), SLOPE_SLACK)
                          : is_near(error.slope, ratio - 1, SLOPE_SLACK) ||
                                is_near(error.slope, 1 / ratio - 1, SLOPE_SLACK);
}

/* A mean over a padded length has another factor, which a later kernel may well make up for. */
static bool follows_a_count(const struct snapshot both[2], double ratio)
{
    for (uint64_t at = 0; at + WORD <= both[0].size; at += WORD) {
        double eager = (double)load_bits(both[0].data, at, WORD);
        double replay = (double)load_bits(both[1].data, at, WORD);

        if (eager && replay && fmax(eager, replay) < 1 << 23 &&
            (is_near(replay / eager - 1, ratio - 1, COUNT_SLACK) ||
             is_near(eager / replay - 1, ratio - 1, COUNT_SLACK)))
            return true;
    }
    return false;
}

static bool an_argument_gives_slope(const struct pair *pair, struct error_profile error)
{
    struct snapshot both[2] = {
        values_load_arguments(pair->runs.eager->values, pair->eager->site->args),
        values_load_arguments(pair->runs.replay->values, pair->replay->site->args),
    };
    bool comparable = both[0].form == SNAPSHOT_VALUES && both[1].form == SNAPSHOT_VALUES &&
                      both[0].size == both[1].size;
    bool found = false;

    for (uint64_t at = 0; comparable && !found && at + WORD <= both[0].size; at += WORD) {
        float eager = (float)element_value(DTYPE_FLOAT32, load_bits(both[0].data, at, WORD));
        float replay = (float)element_value(DTYPE_FLOAT32, load_bits(both[1].data, at, WORD));

        found = are_ordinary_numbers(eager, replay) && eager && replay &&
                gives_slope((double)replay / eager, error) &&
                !follows_a_count(both, (double)replay / eager);
    }
    snapshot_free(&both[0]);
    snapshot_free(&both[1]);
    return found;
}

bool is_off_by_a_frozen_factor(const struct turn *turn, uint32_t region)
{
    const struct pair *pair = &turn->pair;
    const struct circumstances *circumstances = &turn->intake.circumstances;
    const struct comparison *output = &turn->outputs[region].comparison;
    double least =
        fmax(LEAST_SLOPE * dtype_tolerance(output->dtype), dtype_tolerance(DTYPE_FLOAT32));

    if (fabs(output->error.slope) <= least || !in_graph(pair->replay) || !pair->same_kernel ||
        op_kind(pair->eager) != OP_KERNEL || pair->replay->around || is_alone(pair->runs) ||
        output->dtype_inferred || turn->intake.link_count || circumstances->inputs.blind ||
        circumstances->tolerance.relative_given ||
        output->error.absolute <= circumstances->tolerance.absolute)
        return false;
    bool together = output->by_digests
                        ? output->differs_off_the_edge && output->compared >= FEWEST_ELEMENTS
                        : errors_move_together(output->error);

    return together && an_argument_gives_slope(pair, output->error);
}
