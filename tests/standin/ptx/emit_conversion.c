/* mov and cvt. */
#include "emit.h"

#include <string.h>

enum { INTEGER = TYPE_SIGNED | TYPE_UNSIGNED, TF32_SPARE_BITS = 13 };

struct conversion {
    const struct type *to;
    const struct type *from;
    const char *rounding;
    const char *to_whole_number; /* a C function, or NULL */
    bool flush;
    bool saturate;
    bool keep_finite;
    bool rectify;
};

static const char *format_name(const struct type *type)
{
    static const struct choice formats[] = {
        {"f32", "PTX_F32"},   {"tf32", "PTX_TF32"}, {"f16", "PTX_F16"}, {"bf16", "PTX_BF16"},
        {"e4m3", "PTX_E4M3"}, {"e5m2", "PTX_E5M2"}, {NULL, "PTX_F64"},
    };
    const struct choice *format = formats;

    while (format->modifier && strcmp(format->modifier, type->scalar) != 0)
        format++;
    return format->meaning;
}

static const char *to_integer(struct emitter *e, const struct conversion *c, const char *value)
{
    bool is_signed = c->to->kind == TYPE_SIGNED;
    unsigned bits = c->to->bits;

    if (c->from->kind & INTEGER) {
        if (c->saturate)
            value = code(e, "clamp(%s, %u, %d)", value, bits, is_signed);
        return encode(e, value, c->to, false);
    }
    if (!c->to_whole_number)
        return reject(e);

    /* A NaN gives 0, but only the top bit where either type has 64 bits. */
    bool nan_sets_top_bit = bits == 64 || c->from->bits == 64;
    value = code(e, "to_%s(%s(%s), %u, (u64)%d << %u)", is_signed ? "signed" : "unsigned",
                 c->to_whole_number, value, bits, nan_sets_top_bit, bits - 1);
    return encode(e, value, c->to, false);
}

static const char *to_real(struct emitter *e, const struct conversion *c, const char *value)
{
    const char *rounding = c->rounding ? c->rounding : "PTX_NEAREST";

    if (c->to_whole_number)
        value = code(e, "%s(%s)", c->to_whole_number, value);
    if (c->saturate)
        value = code(e, "saturate(%s)", value);
    if (c->rectify)
        value = code(e, "rectify(%s)", value);

    if (c->to->kind == TYPE_FLOAT && !c->rounding && !c->keep_finite)
        return encode(e, value, c->to, c->flush && c->to->bits == 32);
    if ((c->from->kind & INTEGER) && !c->saturate)
        return code(e, "host->round_integer(%s, %d, %s, %s)", value, c->from->kind == TYPE_SIGNED,
                    format_name(c->to), rounding);

    const char *bits = code(e, "host->round_float(%s, %s, %s, %d)", value, format_name(c->to),
                            rounding, c->keep_finite);
    if (c->to == type_of("tf32"))
        return code(e, "(%s << %d)", bits, TF32_SPARE_BITS);
    return c->flush && c->to == type_of("f32") ? code(e, "flush_f32(%s)", bits) : bits;
}

static const char *convert_lane(struct emitter *e, const struct conversion *c, unsigned lane)
{
    /* Of two scalar sources, the first goes to the upper lane. */
    bool has_two_sources = c->to->lanes > c->from->lanes;
    const char *bits = read_bits(e, operand_at(e, has_two_sources ? 2 - lane : 1), c->from);
    const char *value =
        decode(e, bits, c->from, has_two_sources ? 0 : lane, c->flush && c->from->bits == 32);

    expect_operands(e, has_two_sources ? 3 : 2);
    return c->to->kind & INTEGER ? to_integer(e, c, value) : to_real(e, c, value);
}

static void emit_cvt(struct emitter *e)
{
    static const struct choice whole_numbers[] = {
        {"rni", "__builtin_rint"},
        {"rzi", "__builtin_trunc"},
        {"rmi", "__builtin_floor"},
        {"rpi", "__builtin_ceil"},
        {0},
    };
    struct conversion conversion = {.to = e->types[0], .from = e->types[1]};
    const char *lanes[2] = {0};

    conversion.rounding = take_rounding(e);
    conversion.to_whole_number = take_choice(e, whole_numbers);
    conversion.flush = take(e, "ftz");
    conversion.saturate = take(e, "sat");
    conversion.keep_finite = take(e, "satfinite");
    conversion.rectify = take(e, "relu");
    if (((conversion.to->kind | conversion.from->kind) & (TYPE_BITS | TYPE_PREDICATE)) ||
        conversion.from == type_of("tf32"))
        reject(e);
    for (unsigned lane = 0; lane < conversion.to->lanes; lane++)
        lanes[lane] = convert_lane(e, &conversion, lane);
    write_bits(e, operand_at(e, 0), join_lanes(e, lanes, conversion.to));
}

static unsigned piece_bits(struct emitter *e, const struct operand *vector)
{
    unsigned bits = e->types[0]->bits;

    if ((vector->item_count != 2 && vector->item_count != 4) || bits < 8 * vector->item_count) {
        reject(e);
        return bits;
    }
    return bits / (unsigned)vector->item_count;
}

static const char *pack(struct emitter *e, const struct operand *vector)
{
    const struct type *type = e->types[0];
    unsigned bits = piece_bits(e, vector);
    const char *packed = "0";

    for (size_t i = 0; i < vector->item_count; i++)
        packed = code(e, "%s | (u%u)(u%u)%s << %zu", packed, type->bits, bits,
                      read_bits(e, &vector->items[i], type), i * bits);
    return packed;
}

static void emit_mov(struct emitter *e)
{
    const struct operand *destination = operand_at(e, 0);
    const struct operand *source = operand_at(e, 1);
    const char *bits =
        source->kind == OPERAND_VECTOR ? pack(e, source) : read_bits(e, source, e->types[0]);

    expect_operands(e, 2);
    if (destination->kind != OPERAND_VECTOR) {
        write_bits(e, destination, bits);
        return;
    }

    unsigned width = piece_bits(e, destination);
    for (size_t i = 0; i < destination->item_count; i++)
        write_bits(e, &destination->items[i],
                   code(e, "(u%u)((u%u)(%s) >> %zu)", width, e->types[0]->bits, bits, i * width));
}

bool emit_conversion(struct emitter *e)
{
    if (is_opcode(e, "mov"))
        emit_mov(e);
    else if (is_opcode(e, "cvt"))
        emit_cvt(e);
    else
        return false;
    return true;
}
