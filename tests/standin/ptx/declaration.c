/* Types, and the declarations of variables. */
#include "syntax.h"

#include <string.h>

#define MAX_VARIABLE_BYTES (UINT64_C(1) << 31)

static const struct type types[] = {
    {"b8", TYPE_BITS, 8, 1, "u8"},          {"b16", TYPE_BITS, 16, 1, "u16"},
    {"b32", TYPE_BITS, 32, 1, "u32"},       {"b64", TYPE_BITS, 64, 1, "u64"},
    {"b128", TYPE_BITS, 128, 1, "u128"},    {"pred", TYPE_PREDICATE, 1, 1, "u1"},
    {"u8", TYPE_UNSIGNED, 8, 1, "u8"},      {"u16", TYPE_UNSIGNED, 16, 1, "u16"},
    {"u32", TYPE_UNSIGNED, 32, 1, "u32"},   {"u64", TYPE_UNSIGNED, 64, 1, "u64"},
    {"s8", TYPE_SIGNED, 8, 1, "s8"},        {"s16", TYPE_SIGNED, 16, 1, "s16"},
    {"s32", TYPE_SIGNED, 32, 1, "s32"},     {"s64", TYPE_SIGNED, 64, 1, "s64"},
    {"u16x2", TYPE_UNSIGNED, 16, 2, "u16"}, {"s16x2", TYPE_SIGNED, 16, 2, "s16"},
    {"f32", TYPE_FLOAT, 32, 1, "f32"},      {"f64", TYPE_FLOAT, 64, 1, "f64"},
    {"f16", TYPE_HALF, 16, 1, "f16"},       {"f16x2", TYPE_HALF, 16, 2, "f16"},
    {"bf16", TYPE_HALF, 16, 1, "bf16"},     {"bf16x2", TYPE_HALF, 16, 2, "bf16"},
    {"e4m3x2", TYPE_STORAGE, 8, 2, "e4m3"}, {"e5m2x2", TYPE_STORAGE, 8, 2, "e5m2"},
    {"tf32", TYPE_STORAGE, 32, 1, "tf32"},  {"f32x2", TYPE_FLOAT, 32, 2, "f32"},
};

const struct type *type_named(struct name name)
{
    for (size_t i = 0; i < PTX_COUNT(types); i++) {
        if (types[i].name[0] == name.characters[0] && name_is(name, types[i].name))
            return &types[i];
    }
    return NULL;
}

unsigned type_bytes(const struct type *type)
{
    return (type->bits * type->lanes + 7) / 8;
}

uint64_t number_bits(struct token number, const struct type *type)
{
    uint32_t single_bits = (uint32_t)number.bits;
    double wide;
    float single;

    if (type->kind != TYPE_FLOAT || number.kind == TOKEN_INTEGER ||
        (number.kind == TOKEN_FLOAT32) == (type->bits == 32))
        return number.bits;
    if (type->bits == 32) {
        memcpy(&wide, &number.bits, sizeof wide);
        single = (float)wide;
        memcpy(&single_bits, &single, sizeof single);
        return single_bits;
    }
    memcpy(&single, &single_bits, sizeof single);
    wide = single;
    memcpy(&number.bits, &wide, sizeof wide);
    return number.bits;
}

static enum space parse_space(struct lexer *lexer)
{
    if (lexer_accept(lexer, ".global") || lexer_accept(lexer, ".const"))
        return SPACE_GLOBAL;
    if (lexer_accept(lexer, ".shared"))
        return SPACE_SHARED;
    if (lexer_accept(lexer, ".local"))
        return SPACE_LOCAL;
    lexer_expect(lexer, ".param");
    return SPACE_PARAM;
}

static uint64_t parse_size(struct lexer *lexer)
{
    uint64_t size = lexer_integer(lexer);

    if (size >= MAX_VARIABLE_BYTES)
        lexer_fail(lexer, "the size is out of range");
    return size;
}

/* What follows .ptr describes the memory pointed to, not the parameter. */
static void skip_pointer_attributes(struct lexer *lexer)
{
    while (lexer->token.kind != TOKEN_WORD)
        lexer_next(lexer);
}

static void parse_attributes(struct lexer *lexer, struct variable *variable)
{
    uint64_t elements = 1;

    while (lexer->token.kind == TOKEN_DIRECTIVE) {
        struct name word = {lexer->token.text.characters + 1, lexer->token.text.length - 1};

        if (lexer_accept(lexer, ".align")) {
            variable->alignment = parse_size(lexer);
        } else if (lexer_accept(lexer, ".ptr")) {
            skip_pointer_attributes(lexer);
        } else if (lexer_accept(lexer, ".attribute")) {
            lexer_expect(lexer, "(");
            lexer_expect(lexer, ".managed");
            lexer_expect(lexer, ")");
            variable->is_managed = true;
        } else if (lexer_accept(lexer, ".v2") || lexer_accept(lexer, ".v4")) {
            elements = name_is(word, "v2") ? 2 : 4;
        } else {
            variable->type = type_named(word);
            if (!variable->type)
                break;
            lexer_next(lexer);
        }
    }
    if (!variable->type)
        lexer_fail(lexer, "expected a type");
    variable->size = elements * type_bytes(variable->type);
    if (variable->alignment == 0)
        variable->alignment = variable->size;
}

struct variable *parse_variable(struct lexer *lexer, struct arena *arena)
{
    struct variable *variable = arena_allocate(arena, sizeof *variable);

    variable->space = parse_space(lexer);
    parse_attributes(lexer, variable);
    variable->name = lexer_word(lexer);
    while (lexer_accept(lexer, "[")) {
        variable->size *= lexer_at(lexer, "]") ? 0 : parse_size(lexer);
        if (variable->size >= MAX_VARIABLE_BYTES)
            lexer_fail(lexer, "the variable is too large");
        lexer_expect(lexer, "]");
    }
    return variable;
}
