#include "report/judge/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/outputs.h"
#include "report/read/alloc.h"

struct numbers {
    double *items; /* NULL where the values were not kept */
    uint64_t count;
};

/* The regions of one ranking. */
struct ranking {
    uint32_t input;
    uint32_t scores;
    uint32_t indices;
    double rounding; /* the input's largest absolute error */
};

/* The region's elements in one run, as far as the eager run has them. Takes over `snapshot`. */
static struct numbers numbers_of(const struct pair *pair, uint32_t region, struct snapshot snapshot)
{
    enum dtype dtype = op_region(pair->eager, region)->dtype;
    uint32_t width = dtype_size(dtype);
    struct numbers numbers = {NULL, pair->limit[region] / width};

    if (snapshot.form == SNAPSHOT_VALUES && snapshot.size >= pair->limit[region]) {
        numbers.items = must_alloc(numbers.count, sizeof *numbers.items);
        for (uint64_t i = 0; i < numbers.count; i++)
            numbers.items[i] = element_value(dtype, load_bits(snapshot.data, i * width, width));
    }
    snapshot_free(&snapshot);
    return numbers;
}

static struct numbers eager_output(const struct pair *pair, uint32_t region)
{
    return numbers_of(pair, region, load_after(pair->runs.eager, pair->eager, region));
}

static struct numbers replay_output(const struct pair *pair, uint32_t region)
{
    return numbers_of(pair, region,
                      load_after(pair->runs.replay, pair->replay, pair->counterpart[region]));
}

static int rising(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static struct numbers sorted(struct numbers numbers)
{
    if (numbers.items)
        qsort(numbers.items, numbers.count, sizeof *numbers.items, rising);
    return numbers;
}

/* Noise moves the nth largest score no further than it moves any input. */
static bool has_same_scores(const struct pair *pair, const struct ranking *ranking)
{
    struct numbers eager = sorted(eager_output(pair, ranking->scores));
    struct numbers replay = sorted(replay_output(pair, ranking->scores));
    bool same = eager.items && replay.items;

    for (uint64_t i = 0; same && i < eager.count; i++)
        same = rising(&eager.items[i], &replay.items[i]) == 0 ||
               fabs(eager.items[i] - replay.items[i]) <= ranking->rounding;
    free(eager.items);
    free(replay.items);
    return same;
}

static bool has_two_near(struct numbers ordered, double value, double distance)
{
    uint64_t low = 0;

    for (uint64_t high = ordered.count; low < high;) {
        uint64_t middle = low + (high - low) / 2;

        if (ordered.items[middle] < value - distance)
            low = middle + 1;
        else
            high = middle;
    }
    return low + 1 < ordered.count && ordered.items[low + 1] <= value + distance;
}

static bool moved_a_tied_score(const struct pair *pair, const struct ranking *ranking)
{
    struct numbers input = sorted(numbers_of(
        pair, ranking->input, load_before(pair->runs.eager, pair->eager, ranking->input)));
    struct numbers scores = eager_output(pair, ranking->scores);
    struct numbers eager = eager_output(pair, ranking->indices);
    struct numbers replay = replay_output(pair, ranking->indices);
    bool kept = input.items && scores.items && eager.items && replay.items;
    bool tied = false;

    for (uint64_t i = 0; kept && !tied && i < smaller(scores.count, eager.count); i++)
        tied = eager.items[i] != replay.items[i] &&
               has_two_near(input, scores.items[i], 2 * ranking->rounding);
    free(input.items);
    free(scores.items);
    free(eager.items);
    free(replay.items);
    return tied;
}

static bool is_typed(const struct pair *pair, uint32_t region, bool floats)
{
    enum dtype dtype = op_region(pair->eager, region)->dtype;

    return pair_is_steady(pair, region) && dtype != DTYPE_UNKNOWN &&
           dtype_is_float(dtype) == floats;
}

static bool is_output(const struct pair *pair, uint32_t region, bool floats)
{
    return is_typed(pair, region, floats) && output_write(pair, region) != WRITE_NONE;
}

static bool find_rounded_input(const struct pair *pair, struct ranking *ranking)
{
    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        if (!is_typed(pair, r, true) || op_region(pair->eager, r)->write_only ||
            pair->eager->seen[r].writer == NO_OP)
            continue;
        struct comparison input = compare_input(pair, r, NULL, &(struct circumstances){0});

        if (input.error.absolute > ranking->rounding &&
            input.error.scaled <= noise_ceiling(DTYPE_BFLOAT16)) {
            ranking->input = r;
            ranking->rounding = input.error.absolute;
        }
    }
    return ranking->rounding > 0;
}

bool ranking_has_tie(const struct pair *pair, uint32_t region)
{
    struct ranking ranking = {0};
    uint32_t count = region_count(pair->eager);

    if (!find_rounded_input(pair, &ranking))
        return false;
    for (ranking.scores = 0; ranking.scores < count; ranking.scores++)
        for (ranking.indices = 0; ranking.indices < count; ranking.indices++)
            if ((region == ranking.scores || region == ranking.indices) &&
                is_output(pair, ranking.scores, true) && is_output(pair, ranking.indices, false) &&
                has_same_scores(pair, &ranking) && moved_a_tied_score(pair, &ranking))
                return true;
    return false;
}
