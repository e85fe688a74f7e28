#include "report/judge/infer.h"

#include <stdlib.h>

#include "report/snapshot.h"

enum {
    MAX_SAMPLES = 4096,
    SMALL_INTEGER = 1 << 22, /* beyond this a negative one could be a NaN or minus infinity */
    BIAS = 127,
    USUAL_EXPONENTS = 40,
    WORDS_TO_TELL_HALVES = 8,
    WORDS_TO_OVERRULE_BYTES = 16,
    /* Mean distances from the median exponent, read as bfloat16. Data spreads over a few powers
     * of two, which float16 shows eightfold; the low half of a float32 is random, at 64 or more. */
    SPREAD_OF_FLOAT16 = 6,
    SPREAD_OF_NOISE = 28,
};

#define EVERY_BYTE_TRUE 0x01010101U

/* The nonzero 32-bit words, counted apart for even and odd places. */
struct sample {
    uint32_t words[MAX_SAMPLES];
    uint32_t count;
    uint32_t total[2];
    uint32_t small[2];
    uint32_t floatlike[2];
    uint32_t minus_one[2];
    uint32_t bits; /* set in any of them */
};

static uint32_t exponent(uint32_t half)
{
    return half >> 7 & 0xff;
}

static bool looks_like_float(uint32_t word)
{
    uint32_t biased = exponent(word >> 16);

    /* The top two exponents hold masks, infinities and NaNs. */
    return (biased >= BIAS - USUAL_EXPONENTS && biased <= BIAS + USUAL_EXPONENTS) || biased >= 0xfe;
}

static bool is_small_integer(uint32_t word)
{
    return word + SMALL_INTEGER - 1 < 2 * SMALL_INTEGER - 1;
}

static bool is_sampled(const void *values, const uint8_t *mask, uint64_t at)
{
    return load_bits(values, at, 4) && (!mask || load_bits(mask, at, 4));
}

/* One word can rule out integers, and spare the sample. */
static bool starts_with_small_integer(const void *values, uint64_t size, const uint8_t *mask)
{
    for (uint64_t at = 0; at + 4 <= size; at += 4)
        if (is_sampled(values, mask, at))
            return is_small_integer((uint32_t)load_bits(values, at, 4));
    return false;
}

static void take_sample(const void *values, uint64_t size, const uint8_t *mask,
                        struct sample *sample)
{
    for (uint64_t at = 0; at + 4 <= size && sample->count < MAX_SAMPLES; at += 4) {
        uint32_t word = (uint32_t)load_bits(values, at, 4);
        bool small = is_small_integer(word);
        unsigned odd = at / 4 % 2;

        if (!is_sampled(values, mask, at))
            continue;
        sample->total[odd]++;
        sample->small[odd] += small;
        sample->minus_one[odd] += word == UINT32_MAX;
        sample->floatlike[odd] += !small && looks_like_float(word);
        sample->bits |= word;
        sample->words[sample->count++] = word;
    }
}

static uint32_t median_exponent(const struct sample *sample)
{
    uint32_t counts[256] = {0};
    uint32_t total = 0;
    uint32_t median = 0;

    for (uint32_t i = 0; i < sample->count; i++)
        if (sample->words[i] >> 16) {
            counts[exponent(sample->words[i] >> 16)]++;
            total++;
        }
    for (uint32_t below = counts[0]; 2 * below < total; below += counts[median])
        median++;
    return median;
}

/* DTYPE_UNKNOWN unless the words' low halves resemble their high halves. */
static enum dtype infer_half_type(const struct sample *sample)
{
    int median = (int)median_exponent(sample);
    uint32_t halves = 0;
    uint32_t distance = 0;

    for (uint32_t i = 0; i < sample->count; i++) {
        uint32_t low = sample->words[i] & 0xffff;

        if (low & 0x7fff && exponent(low) < 0xfe) {
            halves++;
            distance += (uint32_t)abs((int)exponent(low) - median);
        }
    }
    if (halves < WORDS_TO_TELL_HALVES || 4 * halves < sample->count ||
        distance >= SPREAD_OF_NOISE * halves || abs(median - BIAS) > 2 * USUAL_EXPONENTS)
        return DTYPE_UNKNOWN;
    return distance > SPREAD_OF_FLOAT16 * halves ? DTYPE_FLOAT16 : DTYPE_BFLOAT16;
}

static enum dtype classify(const struct sample *sample, uint64_t size)
{
    uint32_t small = sample->small[0] + sample->small[1];
    uint32_t floatlike = sample->floatlike[0] + sample->floatlike[1];

    if (size == 1)
        return DTYPE_UINT8;
    if (sample->count == 0)
        return DTYPE_UNKNOWN;
    if (small == sample->count)
        return size % 8 == 0 && sample->total[0] > 1 && sample->total[1] == sample->minus_one[1]
                   ? DTYPE_INT64
                   : DTYPE_INT32;
    if ((sample->bits & ~EVERY_BYTE_TRUE) == 0)
        return DTYPE_BOOL;
    enum dtype half = infer_half_type(sample);
    if (half != DTYPE_UNKNOWN)
        return half;
    /* A double's high word passes for a float, and its low word is noise. */
    if (size % 8 == 0 && sample->total[1] > 0 && sample->floatlike[1] == sample->total[1] &&
        5 * (sample->floatlike[0] + sample->small[0]) < 3 * sample->total[0])
        return DTYPE_FLOAT64;
    return 10 * (floatlike + small) >= 9 * sample->count ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
}

enum dtype infer_dtype(const void *values, uint64_t size, const uint8_t *mask)
{
    struct sample sample = {0};

    take_sample(values, size, mask, &sample);
    return classify(&sample, size);
}

enum dtype settle_dtype(enum dtype declared, const void *values, uint64_t size, const uint8_t *mask)
{
    bool bytes = declared == DTYPE_INT8 || declared == DTYPE_UINT8;

    if (declared != DTYPE_UNKNOWN && declared != DTYPE_FLOAT32 && !bytes)
        return declared;
    if (declared == DTYPE_FLOAT32 && !starts_with_small_integer(values, size, mask))
        return declared;
    struct sample sample = {0};

    take_sample(values, size, mask, &sample);
    enum dtype inferred = classify(&sample, size);

    if (bytes)
        return sample.count >= WORDS_TO_OVERRULE_BYTES && dtype_is_float(inferred) &&
                       sample.small[0] + sample.small[1] <= sample.count / 2
                   ? inferred
                   : declared;
    if (declared == DTYPE_FLOAT32)
        return inferred == DTYPE_INT32 || inferred == DTYPE_INT64 ? inferred : declared;
    return inferred;
}
