#include <criterion/criterion.h>
#include <math.h>

#include "kernels/dtype.h"

struct format {
    enum dtype dtype;
    int exponent_bits;
    int fraction_bits;
    bool has_infinity;
};

/* By the definition of a binary format, with none of the decoder's shifts. */
static double by_definition(struct format format, uint32_t bits)
{
    uint32_t top_exponent = (1U << format.exponent_bits) - 1;
    uint32_t top_fraction = (1U << format.fraction_bits) - 1;
    uint32_t exponent = bits >> format.fraction_bits & top_exponent;
    uint32_t fraction = bits & top_fraction;
    double sign = bits >> (format.exponent_bits + format.fraction_bits) ? -1 : 1;
    int scale = (int)(exponent ? exponent : 1) - (int)(top_exponent / 2) - format.fraction_bits;

    if (exponent == top_exponent && format.has_infinity)
        return fraction ? NAN : sign * INFINITY;
    if (exponent == top_exponent && fraction == top_fraction)
        return NAN;
    return sign * ldexp(fraction + (exponent ? top_fraction + 1 : 0), scale);
}

static void check_every_value(struct format format)
{
    uint32_t count = 1U << 8 * dtype_size(format.dtype);
    uint32_t bits = 0;

    for (; bits < count; bits++) {
        double decoded = dtype_decode_float(format.dtype, bits);
        double expected = by_definition(format, bits);

        if (isnan(expected) ? !isnan(decoded)
                            : decoded != expected || !signbit(decoded) != !signbit(expected))
            break;
    }
    cr_assert_eq(bits, count, "0x%x is decoded wrongly", bits);
}

Test(dtype, every_float8_e4m3)
{
    check_every_value((struct format){DTYPE_FLOAT8_E4M3, 4, 3, false});
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT8_E4M3, 0x7e), 448);
}

Test(dtype, every_float8_e5m2)
{
    check_every_value((struct format){DTYPE_FLOAT8_E5M2, 5, 2, true});
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT8_E5M2, 0x7b), 57344);
}

Test(dtype, every_float16)
{
    check_every_value((struct format){DTYPE_FLOAT16, 5, 10, true});
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT16, 0x7bff), 65504);
}

Test(dtype, every_bfloat16)
{
    check_every_value((struct format){DTYPE_BFLOAT16, 8, 7, true});
}

Test(dtype, float32)
{
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT32, 0xbfc00001), -0x1.800002p0F);
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT32, 1), 0x1p-149F);
    cr_assert(isnan(dtype_decode_float(DTYPE_FLOAT32, 0x7f800001)));
}

Test(dtype, float64_is_rounded_to_float32)
{
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT64, 0x3fb999999999999a), 0.1F);
    cr_assert_eq(dtype_decode_float(DTYPE_FLOAT64, 0xffefffffffffffff), -INFINITY);
    cr_assert(isnan(dtype_decode_float(DTYPE_FLOAT64, 0x7ff8000000000000)));
}
