#include "index.h"

#include "lexer.h"

#include <stdlib.h>
#include <string.h>

struct symbol *index_find(const struct module_index *index, struct name name)
{
    return names_find(&index->symbols, 0, name);
}

static int first_isa_for(int sm)
{
    static const struct {
        int sm;
        int isa;
    } introductions[] = {{120, 87}, {100, 86}, {89, 78}, {86, 71}, {80, 70}, {75, 63}, {70, 60}};

    for (size_t i = 0; i < PTX_COUNT(introductions); i++) {
        if (sm >= introductions[i].sm)
            return introductions[i].isa;
    }
    return 0;
}

static void read_header(struct lexer *lexer, struct module_index *index)
{
    static const char prefix[] = "sm_";
    char *rest;

    lexer_expect(lexer, ".version");
    long major = strtol(lexer->token.text.characters, &rest, 10);
    if (*rest != '.' || major > 99)
        lexer_fail(lexer, "expected a version");
    index->isa = (int)major * 10 + (uint8_t)strtol(rest + 1, NULL, 10);
    lexer_next(lexer);

    lexer_expect(lexer, ".target");
    if (strncmp(lexer->token.text.characters, prefix, strlen(prefix)) != 0)
        lexer_fail(lexer, "expected a target");
    index->sm = (int)strtol(lexer->token.text.characters + strlen(prefix), &rest, 10);
    index->for_one_architecture = *rest == 'a';
    if (index->isa < first_isa_for(index->sm))
        lexer_fail(lexer, "the target is newer than the PTX version");
    do
        lexer_word(lexer);
    while (lexer_accept(lexer, ","));

    lexer_expect(lexer, ".address_size");
    lexer_expect(lexer, "64");
}

/* The name is the first word outside parentheses. */
static struct name read_declared_name(struct lexer *lexer)
{
    while (lexer->token.kind != TOKEN_WORD) {
        if (lexer_accept(lexer, "(")) {
            while (!lexer_accept(lexer, ")"))
                lexer_next(lexer);
        } else {
            lexer_next(lexer);
        }
    }
    return lexer_word(lexer);
}

/* Returns whether there was a body. */
static bool skip_function(struct lexer *lexer)
{
    while (!lexer_at(lexer, "{")) {
        if (lexer_at(lexer, ".pragma"))
            lexer_skip_statement(lexer);
        else if (name_is(lexer_next(lexer).text, ";"))
            return false;
    }
    lexer_skip_braces(lexer);
    return true;
}

static void read_symbol(struct lexer *lexer, struct arena *arena, struct module_index *index,
                        enum symbol_kind kind)
{
    struct symbol *symbol = arena_allocate(arena, sizeof *symbol);

    symbol->kind = kind;
    symbol->declaration = lexer->token.text.characters;
    symbol->name = read_declared_name(lexer);
    if (kind == SYMBOL_VARIABLE)
        lexer_skip_statement(lexer);
    else if (!skip_function(lexer))
        symbol->kind = SYMBOL_EXTERNAL_FUNCTION;

    if (symbol->kind != SYMBOL_EXTERNAL_FUNCTION || !index_find(index, symbol->name))
        names_put(&index->symbols, arena, 0, symbol->name, symbol);
    if (symbol->kind == SYMBOL_KERNEL) {
        index->kernel_names =
            arena_grow(arena, index->kernel_names, index->kernel_count, sizeof symbol->name);
        index->kernel_names[index->kernel_count++] = symbol->name;
    }
}

static void read_statement(struct lexer *lexer, struct arena *arena, struct module_index *index)
{
    if (lexer_accept(lexer, ".visible") || lexer_accept(lexer, ".extern") ||
        lexer_accept(lexer, ".weak") || lexer_accept(lexer, ".common"))
        return;

    if (lexer_at(lexer, ".entry")) {
        read_symbol(lexer, arena, index, SYMBOL_KERNEL);
    } else if (lexer_at(lexer, ".func")) {
        read_symbol(lexer, arena, index, SYMBOL_FUNCTION);
    } else if (lexer_at(lexer, ".global") || lexer_at(lexer, ".const") ||
               lexer_at(lexer, ".shared")) {
        read_symbol(lexer, arena, index, SYMBOL_VARIABLE);
    } else if (lexer_at(lexer, ".file")) {
        lexer_skip_line(lexer);
    } else if (lexer_at(lexer, ".pragma") || lexer_at(lexer, ".alias")) {
        lexer_skip_statement(lexer);
    } else if (lexer_at(lexer, ".section")) {
        skip_function(lexer);
    } else {
        lexer_fail(lexer, "expected a declaration");
    }
}

bool index_build(const char *text, struct arena *arena, struct module_index *out)
{
    jmp_buf on_error;

    if (setjmp(on_error))
        return false;

    struct lexer lexer = lexer_start(text, &on_error);
    read_header(&lexer, out);
    while (lexer.token.kind != TOKEN_END)
        read_statement(&lexer, arena, out);
    return true;
}
