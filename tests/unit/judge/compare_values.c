/* Vector code and threads must give what the scalar code gives, to the last bit. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "report/judge/compare_parts.h"

#define HELD_ADDRESS UINT64_C(0x3f803f803f800000) /* as floats, it is about 1 */

static uint64_t state = 1;

static uint32_t draw(uint32_t below)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

struct trial {
    enum dtype dtype;
    uint32_t count;
    uint8_t *eager;
    uint8_t *replay;
    uint8_t *mask;
    struct region regions[2];
    struct circumstances circumstances;
    uint64_t limit;
};

static void put(const struct trial *trial, uint8_t *array, uint32_t index, uint32_t bits)
{
    memcpy(array + index * dtype_size(trial->dtype), &bits, dtype_size(trial->dtype));
}

/* From float32's bits, cut towards zero. Both narrow types keep zeros, infinities and NaNs. */
static uint32_t narrowed(enum dtype dtype, float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    if (dtype != DTYPE_FLOAT16)
        return dtype == DTYPE_FLOAT32 ? bits : bits >> 16;
    int exponent = (int)(bits >> 23 & 0xff) - 112;

    return (bits >> 16 & 0x8000) | (exponent <= 0    ? 0
                                    : isnan(value)   ? 0x7e00
                                    : exponent >= 31 ? 0x7c00
                                                     : exponent << 10 | (bits >> 13 & 0x3ff));
}

/* One element in `rarity` is moved by fewer than `ulps` units. */
static struct trial noisy(enum dtype dtype, uint32_t count, uint32_t rarity, uint32_t ulps)
{
    uint64_t size = (uint64_t)count * dtype_size(dtype);
    struct region region = {.size = size, .dtype = dtype, .bounds = BOUNDS_TENSOR};
    struct trial trial = {
        .dtype = dtype, .count = count, .regions = {region, region}, .limit = size};
    float scale = ldexpf(1, (int)draw(12) - 20);
    float centre = draw(4) ? 1000 : 0;

    trial.eager = malloc(size);
    trial.replay = malloc(size);
    cr_assert(trial.eager && trial.replay);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits = narrowed(dtype, ((float)draw(2000000) / 1000 - centre) * scale);

        put(&trial, trial.eager, i, bits);
        put(&trial, trial.replay, i, bits + (draw(rarity) ? 0 : draw(ulps)));
    }
    return trial;
}

static void plant_oddity(struct trial *trial)
{
    static const float oddities[] = {NAN,    -NAN,  INFINITY, -INFINITY, 0,      -0.0F, 1e-40F,
                                     1e-12F, -4992, -5000,    -5024,     -3e38F, 3e38F, 1};
    enum { ODDITIES = sizeof oddities / sizeof *oddities };
    uint32_t index = draw(3) ? draw(trial->count) : trial->count - 1;
    uint32_t first = draw(ODDITIES);
    uint32_t where = draw(4);

    if (where != 0)
        put(trial, trial->eager, index, narrowed(trial->dtype, oddities[first]));
    if (where != 1)
        put(trial, trial->replay, index,
            narrowed(trial->dtype, oddities[where == 2 ? first : draw(ODDITIES)]));
}

static void hide_type(struct trial *trial)
{
    uint64_t words = trial->limit / 8;

    trial->regions[0].dtype = trial->regions[1].dtype = DTYPE_UNKNOWN;
    if (words && draw(2)) {
        uint64_t at = 8 * (uint64_t)draw((uint32_t)words);

        memcpy(trial->eager + at, &(uint64_t){HELD_ADDRESS}, 8);
        memcpy(trial->replay + at, &(uint64_t){HELD_ADDRESS + 1}, 8);
    } else {
        uint32_t index = draw(trial->count);

        put(trial, trial->eager, index, 3);
        put(trial, trial->replay, index, 4);
    }
}

/* The eager run has fewer and shorter rows. */
static void pad_rows(struct trial *trial)
{
    for (uint32_t i = 0; i < 2; i++) {
        trial->regions[i].rank = 2;
        trial->regions[i].shape[0] = trial->count / 16;
        trial->regions[i].shape[1] = i ? 16 : 12;
        trial->regions[i].size = shape_elements(&trial->regions[i]) * dtype_size(trial->dtype);
    }
}

static void vary(struct trial *trial)
{
    uint32_t size = (uint32_t)trial->limit;

    for (uint32_t left = draw(2) * draw(5); left > 0; left--)
        plant_oddity(trial);
    if (!draw(3)) {
        uint32_t rarity = 1 + draw(8);

        trial->mask = malloc(size);
        cr_assert(trial->mask);
        for (uint32_t at = 0; at < size; at++)
            trial->mask[at] = !draw(rarity);
    }
    if (!draw(5))
        hide_type(trial);
    else if (!draw(8) && trial->count >= 16)
        pad_rows(trial);
    else if (!draw(6))
        trial->regions[1].size = draw(size);
    if (!draw(6))
        trial->limit = draw(size);
    trial->circumstances.inputs.scaled = draw(2) * 0.01;
    if (!draw(4))
        trial->circumstances.tolerance =
            (struct tolerance){draw(3) * 0.01, draw(2) * 1e-4, draw(2), NULL};
}

static uint64_t bits_of(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void assert_same(const struct comparison *a, const struct comparison *b, uint64_t seed)
{
#define SAME(field) cr_assert(a->field == b->field, #field " differs, from state %lu", seed)
#define SAME_DOUBLE(field)                                                                         \
    cr_assert(bits_of(a->field) == bits_of(b->field), #field " differs, from state %lu", seed)
    SAME(agreement);
    SAME(dtype);
    SAME(partial);
    SAME(compared);
    SAME(wrong);
    SAME(missing);
    SAME(wrong_span.begin);
    SAME(wrong_span.end);
    SAME(error.has_negatives);
    SAME(error.exceeds_one);
    SAME_DOUBLE(max_rel_err);
    SAME_DOUBLE(error.scaled);
    SAME_DOUBLE(error.typical);
    SAME_DOUBLE(error.absolute);
    SAME_DOUBLE(error.breadth);
    SAME_DOUBLE(error.slope);
    cr_assert(memcmp(a->witnesses, b->witnesses, sizeof a->witnesses) == 0,
              "a witness differs, from state %lu", seed);
}

/* Takes over the trial. */
static struct comparison compare_every_way(struct trial trial)
{
    struct span allocation = {HELD_ADDRESS, HELD_ADDRESS + 2};
    struct run run = {.owner_groupings = &(struct grouping){0},
                      .allocations = &allocation,
                      .allocation_count = 1};
    struct question question = {
        {&run, &trial.regions[0], {SNAPSHOT_VALUES, trial.regions[0].size, {0}, trial.eager}},
        {&run, &trial.regions[1], {SNAPSHOT_VALUES, trial.regions[1].size, {0}, trial.replay}},
        trial.mask,
        trial.limit,
        DTYPE_UNKNOWN,
        &trial.circumstances,
    };
    struct comparison scalar = compare_values_with(&question, VECTORS_NONE);

    for (enum vectors vectors = VECTORS_AVX2; vectors <= vectors_available(); vectors++) {
        struct comparison vector = compare_values_with(&question, vectors);

        assert_same(&scalar, &vector, state);
    }
    free(trial.eager);
    free(trial.replay);
    free(trial.mask);
    return scalar;
}

static void need_vectors(void)
{
    if (vectors_available() == VECTORS_NONE)
        cr_skip_test("this CPU has no AVX2");
}

static const enum dtype dtypes[] = {DTYPE_FLOAT32, DTYPE_BFLOAT16, DTYPE_FLOAT16};

Test(compare_values, vectors_equal_scalars_with_specials_masks_and_padding)
{
    unsigned outcomes[DIFFERENT + 1] = {0};

    need_vectors();
    for (int i = 0; i < 3000; i++) {
        struct trial trial = noisy(dtypes[i % 3], 1 + draw(4 * BLOCK_ELEMENTS), 1U << draw(12),
                                   1 + (1U << draw(i % 3 ? 4 : 10)));

        vary(&trial);
        outcomes[compare_every_way(trial).agreement]++;
    }
    for (int agreement = WITHIN_TOLERANCE; agreement <= DIFFERENT; agreement++)
        cr_assert_geq(outcomes[agreement], 50, "few trials came to agreement %d", agreement);
}

Test(compare_values, a_wrong_last_element_is_found_at_every_length)
{
    need_vectors();
    for (uint32_t count = 1; count <= BLOCK_ELEMENTS + 2 * SUM_LANES; count++) {
        struct trial trial = noisy(dtypes[count % 3], count, 1, 1);

        put(&trial, trial.replay, count - 1, narrowed(trial.dtype, count % 2 ? NAN : 1000));
        struct comparison found = compare_every_way(trial);

        cr_assert(found.wrong == 1 && found.compared == count && worst_index(&found) == count - 1);
    }
}

Test(compare_values, threads_equal_scalars)
{
    enum { COUNT = (1 << 21) + 515, WRONG = COUNT - 1000 };

    need_vectors();
    struct trial trial = noisy(DTYPE_BFLOAT16, COUNT, 2, 2);

    put(&trial, trial.replay, WRONG, narrowed(trial.dtype, 1000));
    struct comparison found = compare_every_way(trial);

    cr_assert(found.wrong == 1 && found.compared == COUNT && worst_index(&found) == WRONG);
}
