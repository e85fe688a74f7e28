/* Parses one function, and resolves its names through nested scopes. */
#include "syntax.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_REGISTERS = 1 << 22, MAX_LOCAL_BYTES = 512 * 1024 };

struct scope {
    uint32_t parent;
    uint64_t local_bytes_on_entry;
};

/* %r<5> declares %r0 to %r4. */
struct register_range {
    uint32_t first;
    uint32_t count;
};

struct parser {
    struct lexer lexer;
    struct parse_context *context;
    struct arena *arena;
    struct function *function;
    struct name_table names;  /* to struct operand */
    struct name_table ranges; /* to struct register_range */
    struct scope *scopes;
    uint32_t scope_count;
    uint32_t scope;
    uint64_t local_bytes_in_use;
};

static void enter_scope(struct parser *p)
{
    p->scopes = arena_grow(p->arena, p->scopes, p->scope_count, sizeof *p->scopes);
    p->scopes[p->scope_count] = (struct scope){p->scope, p->local_bytes_in_use};
    p->scope = p->scope_count++;
}

static void leave_scope(struct parser *p)
{
    p->local_bytes_in_use = p->scopes[p->scope].local_bytes_on_entry;
    p->scope = p->scopes[p->scope].parent;
}

static void declare(struct parser *p, struct name name, struct operand meaning)
{
    struct operand *stored = arena_allocate(p->arena, sizeof *stored);

    *stored = meaning;
    names_put(&p->names, p->arena, p->scope, name, stored);
}

static struct variable *declare_variable(struct parser *p, bool is_kernel_param)
{
    struct variable *variable = parse_variable(&p->lexer, p->arena);

    if (variable->space == SPACE_GLOBAL)
        lexer_fail(&p->lexer, "a global variable is declared inside a function");
    if (variable->space == SPACE_PARAM && !is_kernel_param)
        variable->space = SPACE_LOCAL;
    if (variable->space == SPACE_LOCAL) {
        variable->is_placed = true;
        variable->place = align_up(p->local_bytes_in_use, variable->alignment);
        p->local_bytes_in_use = variable->place + variable->size;
        if (p->local_bytes_in_use > MAX_LOCAL_BYTES)
            lexer_fail(&p->lexer, "too much local memory");
        if (p->local_bytes_in_use > p->function->local_bytes)
            p->function->local_bytes = p->local_bytes_in_use;
    }
    declare(p, variable->name, (struct operand){OPERAND_VARIABLE, .variable = variable});
    return variable;
}

static uint32_t add_registers(struct parser *p, const struct type *type, uint64_t count)
{
    struct function *function = p->function;
    uint32_t first = (uint32_t)function->register_count;

    if (count > MAX_REGISTERS - first)
        lexer_fail(&p->lexer, "too many registers");
    while (count-- > 0) {
        function->register_bits =
            arena_grow(p->arena, function->register_bits, function->register_count, 1);
        function->register_bits[function->register_count++] = (uint8_t)(type->bits * type->lanes);
    }
    return first;
}

static void declare_registers(struct parser *p)
{
    struct name word = p->lexer.token.text;
    const struct type *type = NULL;

    if (p->lexer.token.kind == TOKEN_DIRECTIVE)
        type = type_named((struct name){word.characters + 1, word.length - 1});
    if (!type)
        lexer_fail(&p->lexer, "expected a scalar type");
    lexer_next(&p->lexer);
    do {
        struct name name = lexer_word(&p->lexer);

        if (lexer_accept(&p->lexer, "<")) {
            struct register_range *range = arena_allocate(p->arena, sizeof *range);
            uint64_t count = lexer_integer(&p->lexer);

            *range = (struct register_range){add_registers(p, type, count), (uint32_t)count};
            names_put(&p->ranges, p->arena, p->scope, name, range);
            lexer_expect(&p->lexer, ">");
        } else {
            declare(p, name,
                    (struct operand){OPERAND_REGISTER, .index = add_registers(p, type, 1)});
        }
    } while (lexer_accept(&p->lexer, ","));
    lexer_expect(&p->lexer, ";");
}

static bool find_in_range(const struct parser *p, uint32_t scope, struct name name,
                          struct operand *out)
{
    struct name prefix = name;

    while (prefix.length > 0 && strchr("0123456789", prefix.characters[prefix.length - 1]))
        prefix.length--;

    const struct register_range *range = names_find(&p->ranges, scope, prefix);
    if (!range || prefix.length == name.length)
        return false;

    unsigned long number = strtoul(name.characters + prefix.length, NULL, 10);
    *out = (struct operand){OPERAND_REGISTER, .index = range->first + (uint32_t)number};
    return number < range->count;
}

static bool find_in_function(const struct parser *p, uint32_t scope, struct name name,
                             struct operand *out)
{
    for (;; scope = p->scopes[scope].parent) {
        if (find_in_range(p, scope, name, out))
            return true;

        const struct operand *meaning = names_find(&p->names, scope, name);
        if (meaning) {
            *out = *meaning;
            return true;
        }
        if (scope == 0)
            return false;
    }
}

static struct variable *module_variable(struct parse_context *context, struct symbol *symbol)
{
    struct variable *variable = names_find(&context->module_variables, 0, symbol->name);

    if (!variable) {
        struct lexer lexer = lexer_start(symbol->declaration, context->on_error);

        variable = parse_variable(&lexer, context->arena);
        variable->symbol = symbol;
        names_put(&context->module_variables, context->arena, 0, symbol->name, variable);
    }
    return variable;
}

static struct operand resolve_name(struct parser *p, struct name name)
{
    struct operand operand;

    if (find_in_function(p, p->scope, name, &operand))
        return operand;

    struct symbol *symbol = index_find(p->context->index, name);
    if (symbol && symbol->kind == SYMBOL_VARIABLE)
        return (struct operand){OPERAND_VARIABLE, .variable = module_variable(p->context, symbol)};
    if (symbol)
        return (struct operand){OPERAND_FUNCTION, .function = symbol};
    if (name_is(name, "_"))
        return (struct operand){.kind = OPERAND_SINK};
    if (name.characters[0] == '%' || name_is(name, "WARP_SZ"))
        return (struct operand){.kind = OPERAND_SPECIAL};
    /* Only a label may be used before it is declared. */
    return (struct operand){.kind = OPERAND_LABEL};
}

static struct operand parse_scalar(struct parser *p)
{
    bool is_negated = lexer_accept(&p->lexer, "!");

    if (p->lexer.token.kind != TOKEN_WORD)
        return (struct operand){OPERAND_NUMBER, is_negated, .token = lexer_number(&p->lexer)};

    struct token word = lexer_next(&p->lexer);
    struct operand operand = resolve_name(p, word.text);
    operand.token = word;
    operand.is_negated = is_negated;
    if (operand.kind == OPERAND_VARIABLE && lexer_accept(&p->lexer, "[")) {
        /* An array's element, which counts in elements where an offset counts in bytes. */
        operand.offset = lexer_integer(&p->lexer) * type_bytes(operand.variable->type);
        lexer_expect(&p->lexer, "]");
    } else if (lexer_accept(&p->lexer, "+") || lexer_at(&p->lexer, "-")) {
        operand.offset = lexer_integer(&p->lexer);
    }
    return operand;
}

static void add_item(struct parser *p, struct operand *group, struct operand item)
{
    group->items = arena_grow(p->arena, group->items, group->item_count, sizeof item);
    group->items[group->item_count++] = item;
}

static struct operand parse_group(struct parser *p, enum operand_kind kind, const char *closer)
{
    struct operand group = {.kind = kind};

    while (!lexer_accept(&p->lexer, closer)) {
        if (group.item_count > 0)
            lexer_expect(&p->lexer, ",");
        add_item(p, &group, parse_scalar(p));
    }
    return group;
}

static struct operand parse_address(struct parser *p)
{
    struct operand address = parse_scalar(p);

    address.is_address = true;
    if (lexer_accept(&p->lexer, "]"))
        return address;
    /* Texture and tensor coordinates, which no supported instruction takes. */
    lexer_expect(&p->lexer, ",");
    while (!lexer_accept(&p->lexer, "]"))
        lexer_next(&p->lexer);
    return (struct operand){.kind = OPERAND_NONE};
}

static struct operand parse_operand(struct parser *p)
{
    if (lexer_accept(&p->lexer, "["))
        return parse_address(p);
    if (lexer_accept(&p->lexer, "("))
        return parse_group(p, OPERAND_LIST, ")");

    struct operand first =
        lexer_accept(&p->lexer, "{") ? parse_group(p, OPERAND_VECTOR, "}") : parse_scalar(p);
    if (!lexer_accept(&p->lexer, "|"))
        return first;

    struct operand pair = {.kind = OPERAND_PAIR};
    add_item(p, &pair, first);
    add_item(p, &pair, parse_scalar(p));
    return pair;
}

static struct instruction *add_instruction(struct parser *p, struct name opcode)
{
    struct function *function = p->function;

    function->instructions = arena_grow(p->arena, function->instructions,
                                        function->instruction_count, sizeof(struct instruction));

    struct instruction *instruction = &function->instructions[function->instruction_count++];
    *instruction = (struct instruction){.opcode = opcode, .scope = p->scope};
    return instruction;
}

static void parse_operands(struct parser *p, struct instruction *instruction)
{
    struct operand all = {.kind = OPERAND_LIST};

    while (!lexer_accept(&p->lexer, ";")) {
        if (all.item_count > 0)
            lexer_expect(&p->lexer, ",");
        add_item(p, &all, parse_operand(p));
    }
    instruction->operands = all.items;
    instruction->operand_count = all.item_count;
}

static void parse_instruction_or_label(struct parser *p)
{
    struct operand *guard = NULL;

    if (lexer_accept(&p->lexer, "@")) {
        guard = arena_allocate(p->arena, sizeof *guard);
        *guard = parse_scalar(p);
        if (guard->kind != OPERAND_REGISTER)
            lexer_fail(&p->lexer, "the guard is not a register");
    }

    struct name word = lexer_word(&p->lexer);
    if (lexer_accept(&p->lexer, ":")) {
        uint32_t index = (uint32_t)p->function->instruction_count;

        declare(p, word, (struct operand){OPERAND_LABEL, .index = index});
        add_instruction(p, (struct name){0});
        return;
    }

    struct instruction *instruction = add_instruction(p, word);
    instruction->guard = guard;
    parse_operands(p, instruction);
}

static void parse_directive(struct parser *p)
{
    struct lexer *lexer = &p->lexer;

    if (lexer_accept(lexer, ".reg")) {
        declare_registers(p);
    } else if (lexer_at(lexer, ".loc")) {
        lexer_skip_line(lexer);
    } else if (lexer_at(lexer, ".pragma") || lexer_at(lexer, ".callprototype") ||
               lexer_at(lexer, ".calltargets")) {
        lexer_skip_statement(lexer);
    } else if (lexer_at(lexer, ".branchtargets")) {
        parse_operands(p, add_instruction(p, lexer_next(lexer).text));
    } else {
        declare_variable(p, false);
        lexer_expect(lexer, ";");
    }
}

static void parse_body(struct parser *p)
{
    enter_scope(p);
    while (p->scope != 0) {
        if (lexer_accept(&p->lexer, "{"))
            enter_scope(p);
        else if (lexer_accept(&p->lexer, "}"))
            leave_scope(p);
        else if (p->lexer.token.kind == TOKEN_DIRECTIVE)
            parse_directive(p);
        else
            parse_instruction_or_label(p);
    }
}

static void resolve_label(struct parser *p, uint32_t scope, struct operand *operand)
{
    struct operand label;

    if (!find_in_function(p, scope, operand->token.text, &label) || label.kind != OPERAND_LABEL) {
        p->lexer.token = operand->token;
        lexer_fail(&p->lexer, "unknown name");
    }
    operand->index = label.index;
    p->function->instructions[label.index].is_branch_target = true;
}

static void resolve_labels(struct parser *p)
{
    for (size_t i = 0; i < p->function->instruction_count; i++) {
        struct instruction *instruction = &p->function->instructions[i];

        for (size_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].kind == OPERAND_LABEL)
                resolve_label(p, instruction->scope, &instruction->operands[k]);
        }
    }
}

static void parse_params(struct parser *p, bool is_kernel)
{
    struct function *function = p->function;

    while (!lexer_accept(&p->lexer, ")")) {
        if (function->param_count > 0)
            lexer_expect(&p->lexer, ",");
        function->params = arena_grow(p->arena, (void *)function->params, function->param_count,
                                      sizeof(struct variable *));
        function->params[function->param_count++] = declare_variable(p, is_kernel);
    }
}

/* Reads up to the body. Of the tuning directives, only the block size can fail a launch. */
static void parse_tuning(struct parser *p)
{
    while (!lexer_accept(&p->lexer, "{")) {
        if (lexer_accept(&p->lexer, ".maxntid") || lexer_accept(&p->lexer, ".reqntid")) {
            p->function->max_threads = 1;
            do
                p->function->max_threads *= lexer_integer(&p->lexer);
            while (lexer_accept(&p->lexer, ","));
        } else {
            lexer_next(&p->lexer);
        }
    }
}

struct function *parse_function(struct parse_context *context, const struct symbol *symbol)
{
    struct parser p = {
        .lexer = lexer_start(symbol->declaration, context->on_error),
        .context = context,
        .arena = context->arena,
        .function = arena_allocate(context->arena, sizeof(struct function)),
    };

    enter_scope(&p);
    lexer_next(&p.lexer);
    if (lexer_accept(&p.lexer, "(")) {
        p.function->result = declare_variable(&p, false);
        lexer_expect(&p.lexer, ")");
    }
    lexer_word(&p.lexer);
    if (lexer_accept(&p.lexer, "("))
        parse_params(&p, symbol->kind == SYMBOL_KERNEL);
    parse_tuning(&p);
    parse_body(&p);
    resolve_labels(&p);
    return p.function;
}
