#include "signatures/ptx/analysis.h"

#include "signatures/ptx/meaning.h"

/* They are searched one by one. */
enum { MAX_FUNCTIONS = 4096 };

/* All calls of a function share its parameters and its body. */
struct function {
    const char *start;
    struct scope scope;
    struct lexer body;
    node_id results; /* the first; the others follow it, and then the parameters */
    uint32_t result_count;
    uint32_t parameter_count;
};

struct analysis {
    const struct ptx_index *index;
    struct flow flow;
    LIST(struct function) functions;
    struct instruction instruction;
};

static bool is_any(struct token token, const char *const *names)
{
    while (*names && !token_is(token, *names))
        names++;
    return *names;
}

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

/* The size of one element; 0 for a vector, which can be read in ways that are not followed. */
static uint64_t read_element(struct lexer *lexer)
{
    struct type type = {0};
    bool is_vector = false;

    while (lexer->token.kind == TOKEN_DOTTED || lexer->token.kind == TOKEN_NUMBER) {
        struct token token = lexer_take(lexer);

        type_named(token, &type);
        is_vector |= IS_ANY(token, "v2", "v4", "v8");
    }
    return is_vector ? 0 : type.bytes;
}

static bool read_object(struct lexer *lexer, struct scope *scope, uint64_t size, bool is_local)
{
    struct token name = lexer_take(lexer);
    uint64_t length;

    while (lexer_accept(lexer, '['))
        if (!token_integer(lexer_take(lexer), &length) || !lexer_accept(lexer, ']') ||
            __builtin_mul_overflow(size, length, &size))
            return false;
    if (name.kind != TOKEN_NAME)
        return false;
    scope_declare(scope, name, flow_add_object(scope->flow, size, is_local));
    return !scope->flow->failed;
}

static bool read_parameters(struct lexer *lexer, struct scope *scope, uint32_t *count)
{
    if (!lexer_accept(lexer, '(') || lexer_accept(lexer, ')'))
        return true;
    do {
        if (lexer->token.kind != TOKEN_DOTTED || !token_is(lexer->token, "param") ||
            !read_object(lexer, scope, read_element(lexer), false))
            return false;
        ++*count;
    } while (lexer_accept(lexer, ','));
    return lexer_accept(lexer, ')');
}

/* A header that cannot be read fails the flow. */
static struct function *find_function(struct analysis *analysis, const char *start)
{
    for (uint32_t i = 0; i < analysis->functions.count; i++)
        if (analysis->functions.items[i].start == start)
            return &analysis->functions.items[i];

    struct function function = {.start = start,
                                .scope.flow = &analysis->flow,
                                .body = lexer_start(start),
                                .results = flow_add_node(&analysis->flow) + 1};

    if (analysis->functions.count < MAX_FUNCTIONS &&
        read_parameters(&function.body, &function.scope, &function.result_count) &&
        lexer_accept(&function.body, TOKEN_NAME) &&
        read_parameters(&function.body, &function.scope, &function.parameter_count) &&
        lexer_skip_past(&function.body, '{') && LIST_ADD(analysis->functions, function))
        return &analysis->functions.items[analysis->functions.count - 1];
    scope_free(&function.scope);
    analysis->flow.failed = true;
    return NULL;
}

/* call (results), name, (arguments); either list may be absent. */
static bool add_call(struct analysis *analysis)
{
    const struct instruction *call = &analysis->instruction;
    const struct operand none = {0};
    uint32_t at = call->operand_count > 0 && call->operands[0].bracket == '(';

    if (at == call->operand_count || !call->operands[at].name.text)
        return false;

    const struct operand *results = at ? &call->operands[0] : &none;
    const struct operand *arguments =
        at + 1 < call->operand_count ? &call->operands[at + 1] : &none;
    struct token name = call->operands[at].name;
    const char *start = ptx_index_find(analysis->index, name, false);

    if (!start) {
        meaning_add_unknown(&analysis->flow, call);
        analysis->flow.opaque |= !IS_ANY(name, "__assertfail", "vprintf");
        return true;
    }

    const struct function *callee = find_function(analysis, start);

    if (!callee || callee->result_count != results->count ||
        callee->parameter_count != arguments->count)
        return false;
    for (uint32_t i = 0; i < results->count; i++)
        flow_add_passing(&analysis->flow, callee->results + i, results->terms[i]);
    for (uint32_t i = 0; i < arguments->count; i++)
        flow_add_passing(&analysis->flow, arguments->terms[i],
                         callee->results + results->count + i);
    return true;
}

/* The registers of a range such as %r<9> are left to their first use. */
static bool read_registers(struct lexer *lexer, struct scope *scope)
{
    if (!read_element(lexer))
        return false;
    do {
        struct token name = lexer_take(lexer);

        if (name.kind != TOKEN_NAME)
            return false;
        if (!lexer_accept(lexer, '<'))
            scope_declare(scope, name, flow_add_node(scope->flow));
        else if (!lexer_accept(lexer, TOKEN_NUMBER) || !lexer_accept(lexer, '>'))
            return false;
    } while (lexer_accept(lexer, ','));
    return lexer_accept(lexer, ';');
}

/* It has no semicolon: .loc 1 9 4, function_name $L__name+2, inlined_at 1 20 3 */
static void skip_location(struct lexer *lexer)
{
    for (;;) {
        struct token token = lexer->token;

        if (token.kind == TOKEN_NAME && token_is(token, "function_name"))
            lexer_take(lexer);
        else if (token.kind != TOKEN_NUMBER && token.kind != ',' && token.kind != '+' &&
                 !(token.kind == TOKEN_NAME && token_is(token, "inlined_at")))
            return;
        lexer_take(lexer);
    }
}

static bool read_directive(struct lexer *lexer, struct scope *scope)
{
    struct token directive = lexer_take(lexer);

    if (token_is(directive, "reg"))
        return read_registers(lexer, scope);
    if (token_is(directive, "loc")) {
        skip_location(lexer);
        return true;
    }
    if (!IS_ANY(directive, "param", "local"))
        return IS_ANY(directive, "pragma", "shared", "const", "global", "branchtargets",
                      "calltargets", "callprototype") &&
               lexer_skip_past(lexer, ';');

    uint64_t element = read_element(lexer);

    do {
        if (!read_object(lexer, scope, element, token_is(directive, "local")))
            return false;
    } while (lexer_accept(lexer, ','));
    return lexer_accept(lexer, ';');
}

static bool read_statement(struct analysis *analysis, struct lexer *lexer, struct scope *scope)
{
    if (lexer->token.kind == TOKEN_DOTTED)
        return read_directive(lexer, scope);
    if (lexer_accept(lexer, ';'))
        return true;
    if (lexer_accept(lexer, '@')) {
        lexer_accept(lexer, '!');
        if (!lexer_accept(lexer, TOKEN_NAME))
            return false;
    }

    struct token first = lexer_take(lexer);

    if (first.kind != TOKEN_NAME)
        return false;
    if (lexer_accept(lexer, ':'))
        return true;
    if (!instruction_read(lexer, first, scope, &analysis->instruction) || analysis->flow.failed)
        return false;
    if (token_is(first, "call"))
        return add_call(analysis);
    meaning_add(&analysis->flow, &analysis->instruction);
    return true;
}

static bool read_body(struct analysis *analysis, struct lexer lexer, struct scope *scope)
{
    for (size_t depth = 1; depth > 0 && !analysis->flow.failed;) {
        if (lexer_accept(&lexer, '{')) {
            scope_open(scope);
            depth++;
        } else if (lexer_accept(&lexer, '}')) {
            scope_close(scope);
            depth--;
        } else if (!read_statement(analysis, &lexer, scope)) {
            return false;
        }
    }
    return true;
}

struct signature *ptx_analyse(const struct ptx_index *index, const char *symbol)
{
    struct token name = {TOKEN_NAME, (uint32_t)strlen(symbol), symbol};
    const char *start = ptx_index_find(index, name, true);
    struct analysis analysis = {.index = index};
    const struct function *kernel = start ? find_function(&analysis, start) : NULL;

    analysis.flow.failed |= !kernel || kernel->result_count;
    analysis.flow.parameter_count = kernel ? kernel->parameter_count : 0;

    /* The list grows, and moves, as calls are met. */
    for (uint32_t i = 0; i < analysis.functions.count; i++) {
        struct function function = analysis.functions.items[i];

        if (!read_body(&analysis, function.body, &function.scope))
            analysis.flow.failed = true;
        scope_free(&function.scope);
    }

    struct signature *signature = flow_solve(&analysis.flow);

    free(analysis.functions.items);
    flow_free(&analysis.flow);
    return signature;
}
