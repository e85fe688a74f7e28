/* Instructions that compute one value from their operands, as a table of C expressions. */
#include "emit.h"

#include <stdlib.h>
#include <string.h>

enum {
    SIGNED = TYPE_SIGNED,
    UNSIGNED = TYPE_UNSIGNED,
    INTEGER = TYPE_SIGNED | TYPE_UNSIGNED,
    BITS = TYPE_BITS,
    LOGICAL = TYPE_BITS | TYPE_PREDICATE,
    FLOAT = TYPE_FLOAT,
    HALF = TYPE_HALF,
    REAL = TYPE_FLOAT | TYPE_HALF,
    ANY = INTEGER | LOGICAL | REAL,
    MAX_OPERANDS = 5,
};

/* `shape` has a letter for each operand, the destination first:
 *   t  the instruction's type    w  twice as wide    b  its bits, undecoded
 *   u  u32                       p  a predicate
 * In an expression, $1 to $4 are the sources, $n is the width in bits, $w the type twice as wide,
 * $f the suffix of a C function on the type, $s the sign bit, and $r the format and rounding.
 * The first row that fits wins, so one with more modifiers comes earlier. */
struct rule {
    const char *mnemonic;
    const char *modifiers[2];
    unsigned kinds;
    const char *shape;
    const char *expression;
    const char *directed; /* the arguments of host->directed, where other roundings exist */
};

// clang-format off
static const struct rule rules[] = {
    {"add", {"cc"}, INTEGER, "ttt", "add_carrying(t, $1, $2, 0, $n)", NULL},
    {"add", {"sat"}, SIGNED, "ttt", "clamp((s64)$1 + $2, $n, 1)", NULL},
    {"add", {0}, INTEGER | REAL, "ttt", "$1 + $2", "PTX_ADD, $r, $1, $2, 0"},
    {"addc", {"cc"}, INTEGER, "ttt", "add_carrying(t, $1, $2, t->carry, $n)", NULL},
    {"addc", {0}, INTEGER, "ttt", "$1 + $2 + t->carry", NULL},
    {"sub", {"cc"}, INTEGER, "ttt", "add_carrying(t, $1, ~$2, 1, $n)", NULL},
    {"sub", {"sat"}, SIGNED, "ttt", "clamp((s64)$1 - $2, $n, 1)", NULL},
    {"sub", {0}, INTEGER | REAL, "ttt", "$1 - $2", "PTX_ADD, $r, $1, -$2, 0"},
    {"subc", {"cc"}, INTEGER, "ttt", "add_carrying(t, $1, ~$2, t->carry, $n)", NULL},
    {"subc", {0}, INTEGER, "ttt", "$1 + ~$2 + t->carry", NULL},
    {"mul", {"lo"}, INTEGER, "ttt", "$1 * $2", NULL},
    {"mul", {"hi"}, INTEGER, "ttt", "($w)$1 * $2 >> $n", NULL},
    {"mul", {"wide"}, INTEGER, "wtt", "($w)$1 * $2", NULL},
    {"mul", {0}, REAL, "ttt", "$1 * $2", "PTX_MULTIPLY, $r, $1, $2, 0"},
    {"mul24", {"lo"}, SIGNED, "ttt", "($1 << 8 >> 8) * ($2 << 8 >> 8)", NULL},
    {"mul24", {"lo"}, UNSIGNED, "ttt", "($1 & 0xffffff) * ($2 & 0xffffff)", NULL},
    {"mad", {"lo", "cc"}, INTEGER, "tttt", "add_carrying(t, $1 * $2, $3, 0, $n)", NULL},
    {"mad", {"hi", "cc"}, INTEGER, "tttt", "add_carrying(t, ($w)$1 * $2 >> $n, $3, 0, $n)", NULL},
    {"mad", {"lo"}, INTEGER, "tttt", "$1 * $2 + $3", NULL},
    {"mad", {"hi"}, INTEGER, "tttt", "(($w)$1 * $2 >> $n) + $3", NULL},
    {"mad", {"wide"}, INTEGER, "wttw", "($w)$1 * $2 + $3", NULL},
    {"mad", {0}, FLOAT, "tttt", "__builtin_fma$f($1, $2, $3)", "PTX_FMA, $r, $1, $2, $3"},
    {"madc", {"lo", "cc"}, INTEGER, "tttt", "add_carrying(t, $1 * $2, $3, t->carry, $n)", NULL},
    {"madc", {"hi", "cc"}, INTEGER, "tttt",
     "add_carrying(t, ($w)$1 * $2 >> $n, $3, t->carry, $n)", NULL},
    {"madc", {"lo"}, INTEGER, "tttt", "$1 * $2 + $3 + t->carry", NULL},
    {"madc", {"hi"}, INTEGER, "tttt", "(($w)$1 * $2 >> $n) + $3 + t->carry", NULL},
    {"fma", {0}, FLOAT, "tttt", "__builtin_fma$f($1, $2, $3)", "PTX_FMA, $r, $1, $2, $3"},
    {"fma", {0}, HALF, "tttt", "fma_to_odd($1, $2, $3)", NULL},
    /* A GPU does not trap on a division by zero or on overflow. */
    {"div", {0}, SIGNED, "ttt", "$2 == 0 ? -1 : $2 == -1 ? -$1 : $1 / $2", NULL},
    {"div", {0}, UNSIGNED, "ttt", "$2 == 0 ? -1 : $1 / $2", NULL},
    {"div", {"full"}, FLOAT, "ttt", "$1 / $2", NULL},
    {"div", {0}, FLOAT, "ttt", "$1 / $2", "PTX_DIVIDE, $r, $1, $2, 0"},
    {"rem", {0}, SIGNED, "ttt", "$2 == 0 ? -1 : $2 == -1 ? 0 : $1 % $2", NULL},
    {"rem", {0}, UNSIGNED, "ttt", "$2 == 0 ? -1 : $1 % $2", NULL},
    {"abs", {0}, SIGNED, "tt", "$1 < 0 ? -$1 : $1", NULL},
    {"abs", {0}, REAL, "bb", "$1 & ~$s", NULL},
    {"neg", {0}, SIGNED, "tt", "-$1", NULL},
    {"neg", {0}, REAL, "bb", "$1 ^ $s", NULL},
    {"copysign", {0}, FLOAT, "bbb", "($1 & $s) | ($2 & ~$s)", NULL},
    {"min", {0}, INTEGER, "ttt", "$1 < $2 ? $1 : $2", NULL},
    {"min", {"NaN"}, REAL, "ttt", "$1 != $1 || $2 != $2 ? $1 + $2 : minimum($1, $2)", NULL},
    {"min", {0}, REAL, "ttt", "minimum($1, $2)", NULL},
    {"max", {0}, INTEGER, "ttt", "$1 > $2 ? $1 : $2", NULL},
    {"max", {"NaN"}, REAL, "ttt", "$1 != $1 || $2 != $2 ? $1 + $2 : maximum($1, $2)", NULL},
    {"max", {0}, REAL, "ttt", "maximum($1, $2)", NULL},
    {"sad", {0}, INTEGER, "tttt", "$3 + ($1 < $2 ? $2 - $1 : $1 - $2)", NULL},

    {"rcp", {0}, FLOAT, "tt", "1 / $1", "PTX_DIVIDE, $r, 1, $1, 0"},
    {"sqrt", {0}, FLOAT, "tt", "__builtin_sqrt$f($1)", "PTX_SQRT, $r, $1, 0, 0"},
    {"rsqrt", {0}, FLOAT, "tt", "1 / __builtin_sqrt($1)", NULL},
    {"sin", {0}, FLOAT, "tt", "__builtin_sin$f($1)", NULL},
    {"cos", {0}, FLOAT, "tt", "__builtin_cos$f($1)", NULL},
    {"lg2", {0}, FLOAT, "tt", "__builtin_log2$f($1)", NULL},
    {"ex2", {0}, REAL, "tt", "__builtin_exp2$f($1)", NULL},
    {"tanh", {0}, REAL, "tt", "__builtin_tanh$f($1)", NULL},
    {"testp", {"finite"}, FLOAT, "pt", "__builtin_isfinite($1)", NULL},
    {"testp", {"infinite"}, FLOAT, "pt", "__builtin_isinf($1)", NULL},
    {"testp", {"number"}, FLOAT, "pt", "$1 == $1", NULL},
    {"testp", {"notanumber"}, FLOAT, "pt", "$1 != $1", NULL},
    {"testp", {"normal"}, FLOAT, "pt", "__builtin_isnormal($1) || $1 == 0", NULL},
    {"testp", {"subnormal"}, FLOAT, "pt",
     "__builtin_isfinite($1) && !__builtin_isnormal($1) && $1 != 0", NULL},

    {"selp", {0}, ANY, "bbbp", "$3 ? $1 : $2", NULL},
    {"and", {0}, LOGICAL, "ttt", "$1 & $2", NULL},
    {"or", {0}, LOGICAL, "ttt", "$1 | $2", NULL},
    {"xor", {0}, LOGICAL, "ttt", "$1 ^ $2", NULL},
    {"not", {0}, TYPE_PREDICATE, "tt", "!$1", NULL},
    {"not", {0}, BITS, "tt", "~$1", NULL},
    {"cnot", {0}, BITS, "tt", "!$1", NULL},
    {"lop3", {0}, BITS, "ttttu", "truth_table($1, $2, $3, $4)", NULL},
    {"shl", {0}, BITS, "ttu", "$2 >= $n ? 0 : $1 << $2", NULL},
    {"shr", {0}, SIGNED, "ttu", "$1 >> ($2 >= $n ? $n - 1 : $2)", NULL},
    {"shr", {0}, BITS | UNSIGNED, "ttu", "$2 >= $n ? 0 : $1 >> $2", NULL},
    {"shf", {"l", "wrap"}, BITS, "tttu", "((u64)$2 << 32 | $1) << ($3 & 31) >> 32", NULL},
    {"shf", {"l", "clamp"}, BITS, "tttu", "((u64)$2 << 32 | $1) << ($3 > 32 ? 32 : $3) >> 32", NULL},
    {"shf", {"r", "wrap"}, BITS, "tttu", "((u64)$2 << 32 | $1) >> ($3 & 31)", NULL},
    {"shf", {"r", "clamp"}, BITS, "tttu", "((u64)$2 << 32 | $1) >> ($3 > 32 ? 32 : $3)", NULL},
    {"popc", {0}, BITS, "ut", "__builtin_popcountll($1)", NULL},
    {"clz", {0}, BITS, "ut", "leading_zeros($1, $n)", NULL},
    {"brev", {0}, BITS, "tt", "reverse_bits($1, $n)", NULL},
    {"bfind", {"shiftamt"}, UNSIGNED, "ut", "$1 ? leading_zeros($1, $n) : -1", NULL},
    {"bfind", {"shiftamt"}, SIGNED, "ut",
     "$1 && ~$1 ? leading_zeros($1 < 0 ? ~$1 : $1, $n) : -1", NULL},
    {"bfind", {0}, INTEGER, "ut", "$n - 1 - leading_zeros($1 < 0 ? ~$1 : $1, $n)", NULL},
    {"bfe", {0}, SIGNED, "ttuu", "extract_field($1, $2, $3, 1)", NULL},
    {"bfe", {0}, UNSIGNED, "ttuu", "extract_field($1, $2, $3, 0)", NULL},
    {"bfi", {0}, BITS, "tttuu", "insert_field($1, $2, $3, $4)", NULL},
    {"bmsk", {"clamp"}, BITS, "tuu", "$1 >= 32 ? 0 : low_bits($2) << $1", NULL},
    {"bmsk", {"wrap"}, BITS, "tuu", "low_bits($2 & 31) << ($1 & 31)", NULL},
    {"prmt", {0}, BITS, "tttt", "permute($1, $2, $3)", NULL},
};
// clang-format on

/* One use of a rule. */
struct application {
    const struct rule *rule;
    const struct type *type;
    const char *rounding;
    bool flush;
    const char *clamp; /* a function of the result, or NULL */
    const char *sources[MAX_OPERANDS];
};

static bool has_modifier(const struct emitter *e, const char *modifier)
{
    for (size_t i = 0; i < e->modifier_count; i++) {
        if (name_is(e->modifiers[i], modifier))
            return true;
    }
    return false;
}

static bool take_rule(struct emitter *e, const struct rule *rule)
{
    if (!(rule->kinds & e->types[0]->kind) || !is_opcode(e, rule->mnemonic))
        return false;
    for (size_t i = 0; i < PTX_COUNT(rule->modifiers); i++) {
        if (rule->modifiers[i] && !has_modifier(e, rule->modifiers[i]))
            return false;
    }
    for (size_t i = 0; i < PTX_COUNT(rule->modifiers); i++) {
        if (rule->modifiers[i])
            take(e, rule->modifiers[i]);
    }
    return true;
}

static const struct type *shaped_type(struct emitter *e, const struct type *type, char letter)
{
    if (letter == 'u')
        return type_of("u32");
    if (letter == 'p')
        return type_of("pred");
    if (letter != 'w')
        return type;
    if (type->bits > 32) {
        reject(e);
        return type;
    }
    return type_of(code(e, "%c%u", type->name[0], 2 * type->bits));
}

static const char *placeholder(struct emitter *e, const struct application *use, char letter)
{
    const struct type *type = use->type;

    switch (letter) {
    case 'n':
        return code(e, "%u", type->bits);
    case 'w':
        return code(e, "%c%u", type->name[0], 2 * type->bits);
    case 'f':
        return type->bits == 64 ? "" : "f";
    case 's':
        return code(e, "((u%u)1 << %u)", type->bits, type->bits - 1);
    case 'r':
        return code(e, "PTX_F%u, %s", type->bits, use->rounding);
    default:
        return use->sources[letter - '0'];
    }
}

static const char *expand(struct emitter *e, const struct application *use, const char *pattern)
{
    struct text expanded = {0};

    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2)
        text_append(&expanded, "%.*s%s", (int)(mark - pattern), pattern,
                    placeholder(e, use, mark[1]));

    const char *result = code(e, "%s%s", expanded.characters, pattern);
    free(expanded.characters);
    return result;
}

static const char *read_source(struct emitter *e, const struct application *use, size_t index,
                               unsigned lane)
{
    char letter = use->rule->shape[index];
    const struct type *type = shaped_type(e, use->type, letter);
    const char *bits = read_bits(e, operand_at(e, index), type);

    if (letter != 'b')
        return decode(e, bits, type, lane, use->flush);
    bits = code(e, "(u%u)(%s >> %u)", type->bits, bits, lane * type->bits);
    return use->flush ? code(e, "flush_%s(%s)", type->scalar, bits) : bits;
}

static const char *compute_lane(struct emitter *e, struct application *use, unsigned lane)
{
    const struct rule *rule = use->rule;
    const char *value;

    for (size_t i = 1; rule->shape[i]; i++)
        use->sources[i] = read_source(e, use, i, lane);
    if (!use->rounding)
        value = expand(e, use, rule->expression);
    else if (rule->directed && use->type->kind == TYPE_FLOAT)
        value = code(e, "host->directed(%s)", expand(e, use, rule->directed));
    else
        value = reject(e);

    if (use->clamp)
        value = code(e, "%s(%s)", use->clamp, value);
    if (rule->shape[0] == 'b')
        return code(e, "(%s)", value);
    return encode(e, value, shaped_type(e, use->type, rule->shape[0]), use->flush);
}

static void apply(struct emitter *e, const struct rule *rule)
{
    static const struct choice clamps[] = {{"sat", "saturate"}, {"relu", "rectify"}, {0}};
    struct application use = {.rule = rule, .type = e->types[0]};
    const char *lanes[2] = {0};

    if (use.type->kind & REAL) {
        /* The exact result is within the error that .approx allows. */
        take(e, "approx");
        use.rounding = take_rounding(e);
        use.flush = take(e, "ftz");
        use.clamp = take_choice(e, clamps);
    }
    if (e->type_count != 1)
        reject(e);
    expect_operands(e, strlen(rule->shape));
    for (unsigned lane = 0; lane < use.type->lanes; lane++)
        lanes[lane] = compute_lane(e, &use, lane);
    write_bits(e, operand_at(e, 0), join_lanes(e, lanes, use.type));
}

bool emit_arithmetic(struct emitter *e)
{
    for (size_t i = 0; i < PTX_COUNT(rules); i++) {
        if (take_rule(e, &rules[i])) {
            apply(e, &rules[i]);
            return true;
        }
    }
    return false;
}
