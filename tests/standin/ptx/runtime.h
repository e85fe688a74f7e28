/* tests/standin/ptx/runtime.h: the helpers that translated kernels call, pasted into each after
 * abi.h. A register holds bits; decode_* and encode_* convert between those and C's floats. */
#pragma once

#include "abi.h"

typedef bool u1;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128 s128;

static const struct ptx_services *host;

/* Memory. `size` is a power of two. */

static inline void *global_at(struct ptx_thread *t, u64 address, u32 size, unsigned access,
                              unsigned slot)
{
    struct ptx_grid *grid = t->grid;
    const struct ptx_cached_span *span = &grid->spans[slot];
    u64 offset = address - span->base;

    if (__builtin_expect(offset >= span->size || offset + size > span->size || address & (size - 1),
                         0))
        return host->locate(t, address, size, access, slot);
    if (access & PTX_READ)
        grid->bytes_read += size;
    if (access & PTX_WRITE)
        grid->bytes_written += size;
    return span->host + offset;
}

static inline void check_access(struct ptx_thread *t, const char *space, u32 address, u32 size,
                                u32 limit)
{
    if ((u64)address + size > limit || address & (size - 1)) {
        host->bad_access(t, space, address, size);
        __builtin_unreachable();
    }
}

static inline void *shared_at(struct ptx_thread *t, u32 address, u32 size)
{
    check_access(t, "shared", address, size, t->grid->shared_bytes);
    return t->shared + address;
}

static inline void *local_at(struct ptx_thread *t, u32 address, u32 size)
{
    check_access(t, "local", address, size, t->grid->local_bytes);
    return t->local + address;
}

static inline const void *param_at(struct ptx_thread *t, u32 address, u32 size)
{
    check_access(t, "param", address, size, t->grid->param_bytes);
    return t->grid->params + address;
}

/* Floating point. Every NaN result is the canonical one, so that it does not depend on how the
 * host compiler ordered the operands. */

union f32_bits {
    u32 bits;
    float value;
};

union f64_bits {
    u64 bits;
    double value;
};

static inline float decode_f32(u32 bits)
{
    return (union f32_bits){.bits = bits}.value;
}

static inline double decode_f64(u64 bits)
{
    return (union f64_bits){.bits = bits}.value;
}

static inline u32 encode_f32(float value)
{
    return __builtin_isnan(value) ? 0x7fffffff : (union f32_bits){.value = value}.bits;
}

static inline u64 encode_f64(double value)
{
    return __builtin_isnan(value) ? 0xfff8000000000000 : (union f64_bits){.value = value}.bits;
}

static inline float decode_bf16(u16 bits)
{
    return decode_f32((u32)bits << 16);
}

static inline float decode_f16(u16 bits)
{
    u32 sign = (u32)(bits & 0x8000) << 16;
    u32 magnitude = bits & 0x7fff;

    if (magnitude >= 0x7c00)
        return decode_f32(sign | 0x7f800000 | magnitude << 13);
    if (magnitude < 0x400)
        return (float)magnitude * decode_f32(sign | 0x33800000);
    return decode_f32(sign | ((magnitude << 13) + 0x38000000));
}

static inline float decode_e5m2(u8 bits)
{
    return decode_f16((u16)(bits << 8));
}

static inline float decode_e4m3(u8 bits)
{
    if ((bits & 0x7f) == 0x7f)
        return __builtin_nanf("");
    return decode_f16((u16)((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;
}

static inline u16 encode_f16(double value)
{
    return (u16)host->round_float(value, PTX_F16, PTX_NEAREST, false);
}

static inline u16 encode_bf16(double value)
{
    return (u16)host->round_float(value, PTX_BF16, PTX_NEAREST, false);
}

static inline u32 flush_f32(u32 bits)
{
    return bits & 0x7f800000 ? bits : bits & 0x80000000;
}

static inline u16 flush_f16(u16 bits)
{
    return bits & 0x7c00 ? bits : bits & 0x8000;
}

static inline u16 flush_bf16(u16 bits)
{
    return bits & 0x7f80 ? bits : bits & 0x8000;
}

static inline u64 flush_f64(u64 bits)
{
    return bits & 0x7ff0000000000000 ? bits : bits & 0x8000000000000000;
}

static inline double saturate(double value)
{
    if (value > 1)
        return 1;
    return value > 0 ? value : 0;
}

static inline double rectify(double value)
{
    return value <= 0 ? 0 : value;
}

/* A NaN loses to a number, and -0 is less than +0. */
static inline double minimum(double a, double b)
{
    return __builtin_isnan(b) || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

static inline double maximum(double a, double b)
{
    return __builtin_isnan(b) || a > b || (a == b && !__builtin_signbit(a)) ? a : b;
}

/* a * b + c for 16-bit floats. An inexact sum is made odd, so that rounding it again is right. */
static inline double fma_to_odd(double a, double b, double c)
{
    double product = a * b;
    double sum = product + c;
    double c_part = sum - product;
    double error = (product - (sum - c_part)) + (c - c_part);
    u64 bits = encode_f64(sum);

    if (!__builtin_isfinite(sum) || error == 0 || bits & 1)
        return sum;
    return decode_f64((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

/* These take a whole number, an infinity or a NaN. */
static inline s64 to_signed(double value, unsigned bits, u64 for_nan)
{
    u64 limit = (u64)1 << (bits - 1);

    if (__builtin_isnan(value))
        return (s64)for_nan;
    if (value >= (double)limit)
        return (s64)(limit - 1);
    return value <= -(double)limit ? (s64)-limit : (s64)value;
}

static inline u64 to_unsigned(double value, unsigned bits, u64 for_nan)
{
    if (__builtin_isnan(value))
        return for_nan;
    if (value >= 2 * (double)((u64)1 << (bits - 1)))
        return ~(u64)0 >> (64 - bits);
    return value <= 0 ? 0 : (u64)value;
}

/* Integers. */

static inline s128 clamp(s128 value, unsigned bits, bool is_signed)
{
    s128 highest = ((s128)1 << (bits - is_signed)) - 1;
    s128 lowest = is_signed ? -highest - 1 : 0;

    if (value > highest)
        return highest;
    return value < lowest ? lowest : value;
}

static inline u64 low_bits(u32 count)
{
    return count >= 64 ? ~(u64)0 : ((u64)1 << count) - 1;
}

/* A signed `value` arrives sign-extended. */
static inline u64 extract_field(u64 value, u8 start, u8 length, bool is_signed)
{
    if (length == 0)
        return 0;
    if (!is_signed)
        return start >= 64 ? 0 : value >> start & low_bits(length);

    unsigned spare = length >= 64 ? 0 : 64 - length;
    s64 shifted = (s64)value >> (start >= 64 ? 63 : start);
    return (u64)((s64)((u64)shifted << spare) >> spare);
}

static inline u64 insert_field(u64 field, u64 into, u8 start, u8 length)
{
    if (start >= 64)
        return into;

    u64 mask = low_bits(length) << start;
    return (into & ~mask) | (field << start & mask);
}

static inline u32 leading_zeros(u64 value, unsigned bits)
{
    return value ? (u32)__builtin_clzll(value) - (64 - bits) : bits;
}

static inline u64 reverse_bits(u64 value, unsigned bits)
{
    value = __builtin_bswap64(value);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    return value >> (64 - bits);
}

static inline u32 permute_byte(u64 bytes, u32 selector)
{
    u8 byte = (u8)(bytes >> (selector & 7) * 8);

    return selector & 8 ? (byte >> 7) * 0xffU : byte;
}

static inline u32 permute(u32 low, u32 high, u32 selectors)
{
    u64 bytes = (u64)high << 32 | low;

    return permute_byte(bytes, selectors) | permute_byte(bytes, selectors >> 4) << 8 |
           permute_byte(bytes, selectors >> 8) << 16 | permute_byte(bytes, selectors >> 12) << 24;
}

static inline u32 truth_table(u32 a, u32 b, u32 c, u32 table)
{
    u32 result = 0;

    for (unsigned row = 0; row < 8; row++) {
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
    return result;
}

/* A subtraction adds the complement, so its flag is the opposite of a borrow. The manual says
 * otherwise, but the 128-bit division that nvcc emits reads the flag with addc. */
static inline u64 add_carrying(struct ptx_thread *t, u64 a, u64 b, bool carry, unsigned bits)
{
    u128 sum = (u128)(a & low_bits(bits)) + (b & low_bits(bits)) + carry;

    t->carry = sum >> bits;
    return (u64)sum;
}
