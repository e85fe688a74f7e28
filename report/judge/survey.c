#include "report/judge/survey.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/turn.h"
#include "report/read/alloc.h"

/* Past this share of a tensor's scale, two eager runs hold other data, and not a noisy copy. */
#define MOST_NOISE 0.25

#define NO_SAMPLE UINT32_MAX

/* One launch may be quiet by chance, so this many before it and after it count as well. */
enum { NEIGHBOURS = 4 };

/* One output of one launch. */
struct sample {
    uint32_t region;
    uint32_t kernel;   /* plus 1; 0 for a copy */
    uint32_t previous; /* of the same output, a step earlier, or NO_SAMPLE */
    uint64_t place;    /* the same for this output in every step */
    struct spread own;
    struct spread pooled;
};

enum { DIFFERS = 1, FROM_OTHER_UPLOAD = 2 };

struct surveyor {
    struct runs runs;
    struct survey survey;
    uint8_t *flags;          /* by eager operation */
    bool *noisy_kernels;     /* they gave other bits from the same inputs */
    struct index_map latest; /* by place: a sample plus 1 */
    struct index_map unsteady_places;
    struct index_map launches_in_step;
    struct index_map written_dtypes;
    uint64_t step;
    double noise_on_host; /* the most that it has read, and so may send back */
};

/* Layers share their kernels and source lines, so they are told apart by their turn in the step.
 * A program that reads nothing back until its end has no such turns. */
static uint64_t place_of(struct surveyor *surveyor, const struct op *op)
{
    const struct run *run = surveyor->runs.eager;
    const struct site *site = op->site;
    uint64_t kernel = op_kind(op) == OP_KERNEL ? OP_KIND_COUNT + site->op.kernel : op_kind(op);
    uint64_t code = position_key(position_key(kernel) + site->label.source) + site->label.range;

    if (op->step != surveyor->step) {
        index_map_free(&surveyor->launches_in_step);
        surveyor->launches_in_step = (struct index_map){0};
        surveyor->step = op->step;
    }
    if (run->ops[run->op_count - 1].step == 1)
        return position_key(code);
    return position_key(position_key(code) + ++*index_map_at(&surveyor->launches_in_step, code));
}

static uint64_t place_of_output(uint64_t place, const struct op *op, uint32_t region)
{
    return place + (op_kind(op) == OP_KERNEL ? op_region(op, region)->args[0] : region);
}

static uint8_t flags_of_writers(const struct surveyor *surveyor, const struct op *op)
{
    uint8_t flags = 0;

    for (uint32_t r = 0; r < region_count(op); r++)
        if (op->seen[r].writer != NO_OP && has_bit(op->site->steady, r) &&
            op_region(op, r)->access != ACCESS_WRITE && !op_region(op, r)->write_only)
            flags |= surveyor->flags[op->seen[r].writer];
    return flags;
}

static bool is_noise(const struct comparison *comparison)
{
    return dtype_is_float(comparison->dtype) && !comparison->missing &&
           comparison->error.scaled <= fmax(MOST_NOISE, noise_ceiling(comparison->dtype));
}

static void add_sample(struct surveyor *surveyor, const struct op *op, uint32_t region,
                       uint64_t place, struct spread own)
{
    struct survey *survey = &surveyor->survey;
    bool of_kernel = op_kind(op) == OP_KERNEL;

    place = place_of_output(place, op, region);
    uint32_t *latest = index_map_at(&surveyor->latest, place);

    *APPEND(survey->samples, survey->sample_count) = (struct sample){
        .region = region,
        .kernel = of_kernel ? op->site->op.kernel + 1 : 0,
        .previous = *latest ? *latest - 1 : NO_SAMPLE,
        .place = place,
        .own = own,
        .pooled = own,
    };
    *latest = survey->sample_count;
    if (!own.exact)
        *index_map_at(&surveyor->unsteady_places, place) = 1;
    survey->kernel_outputs += of_kernel;
    survey->noisy_outputs += of_kernel && !own.exact;
}

/* What other uploads lead to is not noise, however small. Left unmeasured, it meets the usual
 * tolerance, and so gets the second run refused. */
static void measure_output(struct surveyor *surveyor, const struct turn *turn, uint32_t region,
                           uint64_t place)
{
    const struct op *op = turn->pair.eager;
    const struct comparison *comparison = &turn->outputs[region].comparison;
    uint8_t *flags = &surveyor->flags[turn->index];
    struct spread own = {.exact = comparison->agreement == SAME_BITS};

    if (!own.exact) {
        uint8_t taken = flags_of_writers(surveyor, op);
        bool fed_back = is_noise(comparison) &&
                        comparison->error.scaled <= NOISE_GROWTH * surveyor->noise_on_host;

        *flags |= DIFFERS | taken | (op_kind(op) == OP_UPLOAD && !fed_back ? FROM_OTHER_UPLOAD : 0);
        if (op_kind(op) == OP_KERNEL && !taken)
            surveyor->noisy_kernels[op->site->op.kernel] = true;
        if (is_noise(comparison) && !(*flags & FROM_OTHER_UPLOAD))
            own = (struct spread){comparison->error.scaled, comparison->error.typical, false};
    }
    if (op_kind(op) == OP_DOWNLOAD)
        surveyor->noise_on_host = fmax(surveyor->noise_on_host, own.scaled);
    else if (!comparison->by_digests || !comparison->dtype_inferred)
        *index_map_at(&surveyor->written_dtypes, buffer_key(op_region(op, region))) =
            comparison->dtype;
    add_sample(surveyor, op, region, place, own);
}

static void measure(struct surveyor *surveyor, uint32_t index)
{
    struct turn turn = {.index = index};
    uint64_t place = place_of(surveyor, &surveyor->runs.eager->ops[index]);

    pair_open(surveyor->runs, index, &turn.pair);
    turn_compare(&turn, &surveyor->written_dtypes);
    for (uint32_t r = 0; r < region_count(turn.pair.eager); r++)
        if (turn.outputs[r].comparison.agreement != NOT_COMPARED)
            measure_output(surveyor, &turn, r, place);
}

static void widen(struct spread *spread, struct spread other)
{
    spread->scaled = fmax(spread->scaled, other.scaled);
    spread->typical = fmax(spread->typical, other.typical);
}

static void pool(struct surveyor *surveyor)
{
    struct sample *samples = surveyor->survey.samples;

    for (uint32_t i = 0; i < surveyor->survey.sample_count; i++) {
        struct sample *sample = &samples[i];

        sample->pooled.exact = !index_map_get(&surveyor->unsteady_places, sample->place) &&
                               !(sample->kernel && surveyor->noisy_kernels[sample->kernel - 1]);
        for (uint32_t left = NEIGHBOURS, other = sample->previous; left && other != NO_SAMPLE;
             left--, other = samples[other].previous) {
            widen(&sample->pooled, samples[other].own);
            widen(&samples[other].pooled, sample->own);
        }
    }
}

/* Once the two runs have parted, an output is taken to be as noisy as it was last. */
static void carry_on(struct surveyor *surveyor, const struct op *op)
{
    struct survey *survey = &surveyor->survey;
    uint64_t place = place_of(surveyor, op);

    for (uint32_t r = 0; r < region_count(op); r++) {
        uint32_t latest = index_map_get(&surveyor->latest, place_of_output(place, op, r));

        if (!latest || !survey->samples)
            continue;
        struct spread last = survey->samples[latest - 1].pooled;

        *APPEND(survey->samples, survey->sample_count) =
            (struct sample){.region = r, .pooled = {last.scaled, last.typical, false}};
    }
}

struct survey survey_take(struct runs runs, uint32_t end)
{
    uint32_t op_count = runs.eager->op_count;
    struct surveyor surveyor = {
        .runs = runs,
        .survey = {.eager = runs.eager,
                   .path = must_format("%s", runs.replay->path),
                   .first_samples = must_alloc((size_t)op_count + 1, sizeof(uint32_t)),
                   .last_step = end < op_count ? runs.eager->ops[end].step : 0},
        .flags = must_alloc(op_count, sizeof *surveyor.flags),
        .noisy_kernels = must_alloc(runs.eager->kernel_count, sizeof *surveyor.noisy_kernels),
    };

    for (uint32_t i = 0; i < end; i++) {
        measure(&surveyor, i);
        surveyor.survey.first_samples[i + 1] = surveyor.survey.sample_count;
    }
    pool(&surveyor);
    for (uint32_t i = end; i < op_count; i++) {
        carry_on(&surveyor, &runs.eager->ops[i]);
        surveyor.survey.first_samples[i + 1] = surveyor.survey.sample_count;
    }
    free(surveyor.flags);
    free(surveyor.noisy_kernels);
    index_map_free(&surveyor.latest);
    index_map_free(&surveyor.unsteady_places);
    index_map_free(&surveyor.launches_in_step);
    index_map_free(&surveyor.written_dtypes);
    return surveyor.survey;
}

void survey_free(struct survey *survey)
{
    free(survey->path);
    free(survey->samples);
    free(survey->first_samples);
}

void surveys_free(struct surveys *surveys)
{
    for (uint32_t i = 0; i < surveys->count; i++)
        survey_free(&surveys->items[i]);
    free(surveys->items);
}

const struct survey *survey_of(const struct surveys *surveys, const struct run *eager)
{
    for (uint32_t i = 0; surveys && i < surveys->count; i++)
        if (surveys->items[i].eager == eager)
            return &surveys->items[i];
    return NULL;
}

struct spread survey_output(const struct survey *survey, uint32_t op, uint32_t region)
{
    if (!survey)
        return (struct spread){0};
    for (uint32_t i = survey->first_samples[op]; i < survey->first_samples[op + 1]; i++)
        if (survey->samples[i].region == region)
            return survey->samples[i].pooled;
    return (struct spread){0};
}

static struct spread most_of_outputs(const struct survey *survey, uint32_t op)
{
    struct spread spread = {0};

    for (uint32_t i = survey->first_samples[op]; i < survey->first_samples[op + 1]; i++)
        widen(&spread, survey->samples[i].pooled);
    return spread;
}

struct spread survey_surroundings(const struct survey *survey, const struct op *op)
{
    if (!survey)
        return (struct spread){0};
    struct spread spread = most_of_outputs(survey, (uint32_t)(op - survey->eager->ops));

    for (uint32_t r = 0; r < region_count(op); r++)
        if (op->seen[r].writer != NO_OP && !op_region(op, r)->write_only)
            widen(&spread, most_of_outputs(survey, op->seen[r].writer));
    return spread;
}
