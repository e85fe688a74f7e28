/* kernels/dtype.h: element types and their decoding. Plain C that compiles for both the host and
 * the device, so that a probe and phasediff read an element alike. */
#pragma once

#ifdef __CUDA__
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
#define HOST_AND_DEVICE static inline __attribute__((device, always_inline, unused))
#else
#include <stdbool.h>
#include <stdint.h>
#define HOST_AND_DEVICE static inline
#endif

/* These numbers are stored in values files. */
enum dtype {
    DTYPE_UNKNOWN = 0,
    DTYPE_BOOL = 1,
    DTYPE_INT8 = 2,
    DTYPE_UINT8 = 3,
    DTYPE_INT16 = 4,
    DTYPE_UINT16 = 5,
    DTYPE_INT32 = 6,
    DTYPE_UINT32 = 7,
    DTYPE_INT64 = 8,
    DTYPE_UINT64 = 9,
    DTYPE_FLOAT8_E4M3 = 10,
    DTYPE_FLOAT8_E5M2 = 11,
    DTYPE_FLOAT16 = 12,
    DTYPE_BFLOAT16 = 13,
    DTYPE_FLOAT32 = 14,
    DTYPE_FLOAT64 = 15,
    DTYPE_COUNT
};

HOST_AND_DEVICE bool dtype_is_float(enum dtype dtype)
{
    return dtype >= DTYPE_FLOAT8_E4M3;
}

HOST_AND_DEVICE uint32_t dtype_size(enum dtype dtype)
{
    switch (dtype) {
    case DTYPE_INT16:
    case DTYPE_UINT16:
    case DTYPE_FLOAT16:
    case DTYPE_BFLOAT16:
        return 2;
    case DTYPE_INT32:
    case DTYPE_UINT32:
    case DTYPE_FLOAT32:
        return 4;
    case DTYPE_INT64:
    case DTYPE_UINT64:
    case DTYPE_FLOAT64:
        return 8;
    default:
        return 1;
    }
}

HOST_AND_DEVICE float float_from_bits(uint32_t bits)
{
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

HOST_AND_DEVICE double double_from_bits(uint64_t bits)
{
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* Shifted into a float32's fields, a narrow float is off by a power of two alone, subnormals too.
 */
HOST_AND_DEVICE float float_from_half(uint32_t bits)
{
    uint32_t sign = (bits & 0x8000U) << 16;
    uint32_t magnitude = (bits & 0x7fffU) << 13;

    if ((bits & 0x7c00U) == 0x7c00U)
        return float_from_bits(sign | 0x7f800000U | magnitude);
    return float_from_bits(sign | magnitude) * 0x1p112F;
}

HOST_AND_DEVICE float float_from_e4m3(uint32_t bits)
{
    if ((bits & 0x7fU) == 0x7fU)
        return float_from_bits(0x7fc00000U);
    return float_from_bits((bits & 0x80U) << 24 | (bits & 0x7fU) << 20) * 0x1p120F;
}

/* The value of a floating element, rounded to float32. */
HOST_AND_DEVICE float dtype_decode_float(enum dtype dtype, uint64_t bits)
{
    switch (dtype) {
    case DTYPE_FLOAT8_E4M3:
        return float_from_e4m3((uint32_t)bits);
    case DTYPE_FLOAT8_E5M2:
        return float_from_half((uint32_t)bits << 8);
    case DTYPE_FLOAT16:
        return float_from_half((uint32_t)bits);
    case DTYPE_BFLOAT16:
        return float_from_bits((uint32_t)bits << 16);
    case DTYPE_FLOAT64:
        return (float)double_from_bits(bits);
    default:
        return float_from_bits((uint32_t)bits);
    }
}
