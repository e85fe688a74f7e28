#include "signatures/ptx/instruction.h"

#include "kernels/dtype.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct {
    const char *name;
    struct type type;
} types[] = {
    {"b32", {4, 'b', 0}},
    {"b64", {8, 'b', 0}},
    {"s32", {4, 's', 0}},
    {"s64", {8, 's', 0}},
    {"u32", {4, 'u', 0}},
    {"u64", {8, 'u', 0}},
    {"f32", {4, 'f', DTYPE_FLOAT32}},
    {"f64", {8, 'f', DTYPE_FLOAT64}},
    {"pred", {1, 'p', 0}},
    {"b8", {1, 'b', 0}},
    {"b16", {2, 'b', 0}},
    {"b128", {16, 'b', 0}},
    {"s8", {1, 's', 0}},
    {"s16", {2, 's', 0}},
    {"u8", {1, 'u', 0}},
    {"u16", {2, 'u', 0}},
    {"f16", {2, 'f', DTYPE_FLOAT16}},
    {"f16x2", {4, 'f', DTYPE_FLOAT16}},
    {"bf16", {2, 'f', DTYPE_BFLOAT16}},
    {"bf16x2", {4, 'f', DTYPE_BFLOAT16}},
    {"f32x2", {8, 'f', DTYPE_FLOAT32}},
    {"tf32", {4, 'f', DTYPE_FLOAT32}},
    {"e4m3x2", {2, 'f', DTYPE_FLOAT8_E4M3}},
    {"e5m2x2", {2, 'f', DTYPE_FLOAT8_E5M2}},
};

static const struct {
    const char *name;
    enum space space;
} spaces[] = {
    {"global", SPACE_GLOBAL},          {"const", SPACE_GLOBAL},
    {"shared", SPACE_SHARED},          {"shared::cta", SPACE_SHARED},
    {"shared::cluster", SPACE_SHARED}, {"local", SPACE_PRIVATE},
    {"param", SPACE_PRIVATE},          {"param::entry", SPACE_PRIVATE},
    {"param::func", SPACE_PRIVATE},
};

bool type_named(struct token modifier, struct type *type)
{
    for (size_t i = 0; i < COUNT(types); i++) {
        if (token_is(modifier, types[i].name)) {
            *type = types[i].type;
            return true;
        }
    }
    return false;
}

static void read_modifier(struct token modifier, struct instruction *instruction)
{
    if (instruction->type_count < MAX_TYPES &&
        type_named(modifier, &instruction->types[instruction->type_count])) {
        instruction->type_count++;
        return;
    }
    for (size_t i = 0; i < COUNT(spaces); i++)
        if (token_is(modifier, spaces[i].name))
            instruction->space = spaces[i].space;
    instruction->is_wide |= token_is(modifier, "wide");
    instruction->is_bulk |= token_is(modifier, "bulk");
}

/* `shape` spells the operand's tokens, with `a` for a name and `1` for an integer. */
static void read_constant(const char *shape, uint64_t integer, struct operand *operand)
{
    if (!strcmp(shape, "a"))
        operand->is_simple = true;
    if (!strcmp(shape, "1") || !strcmp(shape, "a+1")) {
        operand->is_simple = true;
        operand->constant = (int64_t)integer;
    }
    if (!strcmp(shape, "-1") || !strcmp(shape, "a+-1") || !strcmp(shape, "a-1")) {
        operand->is_simple = true;
        operand->constant = (int64_t)-integer;
    }
}

static char shape_of(struct token token, uint64_t *integer)
{
    if (token.kind == TOKEN_NAME)
        return 'a';
    if (token_integer(token, integer))
        return '1';
    return token.kind == '+' || token.kind == '-' ? (char)token.kind : '?';
}

static bool add_term(struct instruction *instruction, struct operand *operand, node_id term)
{
    if (instruction->term_count == MAX_TERMS)
        return false;
    instruction->terms[instruction->term_count++] = term;
    operand->count++;
    return true;
}

static int nesting(int kind)
{
    return (kind == '[' || kind == '{' || kind == '(') -
           (kind == ']' || kind == '}' || kind == ')');
}

static bool read_operand(struct lexer *lexer, struct scope *scope, struct instruction *instruction,
                         struct operand *operand)
{
    char shape[8] = "";
    size_t length = 0;
    uint64_t integer = 0;
    uint32_t elements = 0;
    int depth = 0;

    *operand = (struct operand){.terms = &instruction->terms[instruction->term_count]};
    if (nesting(lexer->token.kind) > 0)
        operand->bracket = lexer->token.kind;
    while (depth > 0 || (lexer->token.kind != ',' && lexer->token.kind != ';')) {
        struct token token = lexer_take(lexer);
        bool ends_element = operand->bracket == '{' && (token.kind == ',' || token.kind == '}');

        depth += nesting(token.kind);
        if (token.kind == TOKEN_END || token.kind == ';' || depth < 0 || depth > 2)
            return false;
        if (token.kind == TOKEN_NAME && !operand->name.text)
            operand->name = token;
        if (token.kind == TOKEN_NAME &&
            !add_term(instruction, operand, token_is(token, "_") ? 0 : scope_find(scope, token)))
            return false;
        if (ends_element && operand->count == elements++ && !add_term(instruction, operand, 0))
            return false;
        if (length < sizeof shape - 1 && !(operand->bracket == '[' && nesting(token.kind)))
            shape[length++] = shape_of(token, &integer);
    }
    read_constant(shape, integer, operand);
    return operand->bracket != '{' || operand->count == elements;
}

bool instruction_read(struct lexer *lexer, struct token opcode, struct scope *scope,
                      struct instruction *instruction)
{
    memset(instruction, 0, offsetof(struct instruction, operands));
    instruction->opcode = opcode;
    instruction->first_modifier = lexer->token;
    instruction->operand_count = instruction->term_count = 0;
    while (lexer->token.kind == TOKEN_DOTTED)
        read_modifier(lexer_take(lexer), instruction);
    if (lexer_accept(lexer, ';'))
        return true;
    do {
        if (instruction->operand_count == MAX_OPERANDS ||
            !read_operand(lexer, scope, instruction,
                          &instruction->operands[instruction->operand_count++]))
            return false;
    } while (lexer_accept(lexer, ','));
    return lexer_accept(lexer, ';');
}
