/* setp and set. */
#include "emit.h"

struct comparison {
    const char *modifier;
    const char *prefix;
    const char *infix;
};

/* An unordered comparison is the negation of the opposite ordered one. */
static const struct comparison comparisons[] = {
    {"eq", "", " == "},
    {"lt", "", " < "},
    {"le", "", " <= "},
    {"gt", "", " > "},
    {"ge", "", " >= "},
    {"lo", "", " < "},
    {"ls", "", " <= "},
    {"hi", "", " > "},
    {"hs", "", " >= "},
    {"neu", "", " != "},
    {"ltu", "!", " >= "},
    {"leu", "!", " > "},
    {"gtu", "!", " <= "},
    {"geu", "!", " < "},
    {"ne", "__builtin_islessgreater", ", "},
    {"equ", "!__builtin_islessgreater", ", "},
    {"nan", "__builtin_isunordered", ", "},
    {"num", "!__builtin_isunordered", ", "},
};

static const struct comparison *take_comparison(struct emitter *e, const struct type *type)
{
    static const struct comparison integers_differ = {"ne", "", " != "};
    bool is_real = type->kind & (TYPE_FLOAT | TYPE_HALF);

    if (!is_real && take(e, integers_differ.modifier))
        return &integers_differ;
    for (size_t i = 0; i < PTX_COUNT(comparisons); i++) {
        bool needs_real = comparisons[i].infix[0] == ',';

        if ((is_real || !needs_real) && take(e, comparisons[i].modifier))
            return &comparisons[i];
    }
    reject(e);
    return &integers_differ;
}

/* Gives the outcome of each lane. With one lane, the second is that of the opposite comparison. */
static void compare(struct emitter *e, const struct type *type, const char *outcomes[2])
{
    static const struct choice combiners[] = {{"and", "&"}, {"or", "|"}, {"xor", "^"}, {0}};
    const struct comparison *comparison = take_comparison(e, type);
    const char *combiner = take_choice(e, combiners);
    const char *left = read_bits(e, operand_at(e, 1), type);
    const char *right = read_bits(e, operand_at(e, 2), type);
    bool flush = take(e, "ftz");

    if (type->kind == TYPE_STORAGE)
        reject(e);
    expect_operands(e, combiner ? 4 : 3);
    for (unsigned side = 0; side < 2; side++) {
        unsigned lane = side % type->lanes;

        outcomes[side] = code(e, "%s%s(%s%s%s)", lane == side ? "" : "!", comparison->prefix,
                              decode(e, left, type, lane, flush), comparison->infix,
                              decode(e, right, type, lane, flush));
        if (combiner)
            outcomes[side] =
                code(e, "(%s %s %s)", outcomes[side], combiner, read_value(e, 3, type_of("pred")));
    }
}

static void emit_setp(struct emitter *e)
{
    const struct operand *destination = operand_at(e, 0);
    const char *outcomes[2];

    compare(e, e->types[0], outcomes);
    if (destination->kind != OPERAND_PAIR) {
        write_bits(e, destination, outcomes[0]);
        return;
    }
    emit(e, "{ u1 first = %s, second = %s; ", outcomes[0], outcomes[1]);
    write_bits(e, pair_side(destination, 0), "first");
    write_bits(e, pair_side(destination, 1), "second");
    emit(e, "} ");
}

static void emit_set(struct emitter *e)
{
    const struct type *result = e->types[0];
    const struct type *source = e->types[1];
    const char *truth =
        result->kind & (TYPE_FLOAT | TYPE_HALF) ? encode(e, "1", result, false) : "-1";
    const char *lanes[2] = {0};

    compare(e, source, lanes);
    for (unsigned lane = 0; lane < source->lanes; lane++)
        lanes[lane] = code(e, "(%s ? %s : 0)", lanes[lane], truth);
    write_bits(e, operand_at(e, 0), join_lanes(e, lanes, source));
}

bool emit_comparison(struct emitter *e)
{
    if (is_opcode(e, "setp"))
        emit_setp(e);
    else if (is_opcode(e, "set"))
        emit_set(e);
    else
        return false;
    return true;
}
