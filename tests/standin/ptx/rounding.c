#include "rounding.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

struct format {
    int exponent_bits;
    int fraction_bits;
    uint64_t largest; /* the next pattern is infinity, or in E4M3 a NaN */
};

static const struct format formats[] = {
    [PTX_F64] = {11, 52, 0x7fefffffffffffff},
    [PTX_F32] = {8, 23, 0x7f7fffff},
    [PTX_TF32] = {8, 10, 0x3fbff},
    [PTX_F16] = {5, 10, 0x7bff},
    [PTX_BF16] = {8, 7, 0x7f7f},
    [PTX_E4M3] = {4, 3, 0x7e},
    [PTX_E5M2] = {5, 2, 0x7b},
};

/* The value magnitude * 2^exponent. */
struct exact {
    bool negative;
    uint64_t magnitude;
    int exponent;
};

static uint64_t sign_bit(const struct format *format)
{
    return UINT64_C(1) << (format->exponent_bits + format->fraction_bits);
}

/* `dropped` is the part below the last place, as a fraction of 2^64. */
static bool rounds_away(enum ptx_rounding rounding, bool negative, bool is_odd, uint64_t dropped)
{
    const uint64_t half = UINT64_C(1) << 63;

    switch (rounding) {
    case PTX_NEAREST:
        return dropped > half || (dropped == half && is_odd);
    case PTX_NEAREST_AWAY:
        return dropped >= half;
    case PTX_DOWN:
        return dropped != 0 && negative;
    case PTX_UP:
        return dropped != 0 && !negative;
    default:
        return false;
    }
}

static uint64_t round_exact(struct exact value, const struct format *format,
                            enum ptx_rounding rounding, bool saturate)
{
    uint64_t sign = value.negative ? sign_bit(format) : 0;

    if (value.magnitude == 0)
        return sign;

    int zeros = __builtin_clzll(value.magnitude);
    uint64_t normalised = value.magnitude << zeros;
    int biased = value.exponent + 63 - zeros + (1 << (format->exponent_bits - 1)) - 1;
    int shift = 63 - format->fraction_bits;
    if (biased < 1) {
        shift += 1 - biased;
        biased = 1;
    }

    uint64_t kept = shift < 64 ? normalised >> shift : 0;
    uint64_t dropped = shift <= 64 ? normalised << (64 - shift) : 1;
    /* The leading 1, and any carry out of the fraction, add to the exponent. */
    uint64_t bits = ((uint64_t)(biased - 1) << format->fraction_bits) + kept +
                    rounds_away(rounding, value.negative, kept & 1, dropped);
    if (bits > format->largest)
        bits =
            format->largest + (!saturate && rounds_away(rounding, value.negative, 0, UINT64_MAX));
    return sign | bits;
}

uint64_t round_float(double value, enum ptx_format format, enum ptx_rounding rounding,
                     bool saturate)
{
    const struct format *to = &formats[format];
    const uint64_t leading_one = UINT64_C(1) << 52;
    uint64_t bits;

    if (isnan(value))
        return sign_bit(to) - 1;
    if (isinf(value))
        return (value < 0 ? sign_bit(to) : 0) | (to->largest + !saturate);

    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52 & 0x7ff);
    struct exact exact = {
        .negative = bits >> 63,
        .magnitude = (bits & (leading_one - 1)) | (biased ? leading_one : 0),
        .exponent = (biased ? biased : 1) - 1075,
    };
    return round_exact(exact, to, rounding, saturate);
}

uint64_t round_integer(uint64_t bits, bool is_signed, enum ptx_format format,
                       enum ptx_rounding rounding)
{
    bool negative = is_signed && bits >> 63;

    return round_exact((struct exact){negative, negative ? -bits : bits, 0}, &formats[format],
                       rounding, false);
}

static double calculate(enum ptx_arithmetic operation, double a, double b, double c)
{
    switch (operation) {
    case PTX_ADD:
        return a + b;
    case PTX_MULTIPLY:
        return a * b;
    case PTX_DIVIDE:
        return a / b;
    case PTX_FMA:
        return fma(a, b, c);
    default:
        return sqrt(a);
    }
}

double round_directed(enum ptx_arithmetic operation, enum ptx_format format,
                      enum ptx_rounding rounding, double a, double b, double c)
{
    static const int host_modes[] = {
        [PTX_NEAREST] = FE_TONEAREST, [PTX_TOWARD_ZERO] = FE_TOWARDZERO, [PTX_DOWN] = FE_DOWNWARD,
        [PTX_UP] = FE_UPWARD,         [PTX_NEAREST_AWAY] = FE_TONEAREST,
    };
    /* Volatile keeps the arithmetic between the two changes of mode. */
    volatile double value = a;

    fesetround(host_modes[rounding]);
    value = calculate(operation, value, b, c);
    /* Rounding twice in one direction is the same as rounding once. */
    if (format == PTX_F32)
        value = (float)value;
    fesetround(FE_TONEAREST);
    return value;
}
