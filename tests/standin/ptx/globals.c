#include "globals.h"

#include "syntax.h"

#include <string.h>

struct loader {
    const struct module_index *index;
    const struct ptx_device *device;
    struct arena arena;
    jmp_buf on_error;
};

static bool materialise(struct loader *loader, struct symbol *symbol);

/* Reads `name`, `generic(name)`, or either plus an offset. */
static uint64_t read_address(struct loader *loader, struct lexer *lexer)
{
    bool is_wrapped = lexer_accept(lexer, "generic") && lexer_accept(lexer, "(");
    struct symbol *target = index_find(loader->index, lexer_word(lexer));

    /* A function's address stays 0: a call through it stops the process anyway. */
    if (!target || (target->kind == SYMBOL_VARIABLE && !materialise(loader, target)))
        lexer_fail(lexer, "the initialiser names no global variable");
    if (is_wrapped)
        lexer_expect(lexer, ")");
    return target->storage.base + (lexer_accept(lexer, "+") ? lexer_integer(lexer) : 0);
}

static uint64_t read_element(struct loader *loader, struct lexer *lexer, const struct type *type)
{
    if (lexer->token.kind == TOKEN_WORD)
        return read_address(loader, lexer);

    struct token number = lexer_number(lexer);
    if (!lexer_accept(lexer, "("))
        return number_bits(number, type);

    /* 0xff00(name) is one byte of an address. */
    uint64_t masked = read_address(loader, lexer) & number.bits;
    lexer_expect(lexer, ")");
    return masked ? masked >> __builtin_ctzll(number.bits) : 0;
}

static void initialise(struct loader *loader, struct lexer *lexer, const struct variable *variable,
                       uint8_t *bytes)
{
    size_t element_bytes = type_bytes(variable->type);
    size_t filled = 0;

    while (!lexer_at(lexer, ";")) {
        if (lexer_accept(lexer, ",") || lexer_accept(lexer, "{") || lexer_accept(lexer, "}"))
            continue;

        uint64_t bits = read_element(loader, lexer, variable->type);
        if (filled + element_bytes > variable->size || element_bytes > sizeof bits)
            lexer_fail(lexer, "the initialiser does not fit");
        memcpy(bytes + filled, &bits, element_bytes);
        filled += element_bytes;
    }
}

/* False if the variable is not in global memory. */
static bool materialise(struct loader *loader, struct symbol *symbol)
{
    if (symbol->storage.host)
        return true;

    struct lexer lexer = lexer_start(symbol->declaration, &loader->on_error);
    const struct variable *variable = parse_variable(&lexer, &loader->arena);
    if (variable->space != SPACE_GLOBAL)
        return false;
    if (variable->size == 0)
        lexer_fail(&lexer, "the variable has no size");

    const struct ptx_device *device = loader->device;
    if (!device->allocate_global(device->owner, variable->size, variable->is_managed,
                                 &symbol->storage))
        ptx_stop("no device memory for the variable %.*s", (int)symbol->name.length,
                 symbol->name.characters);
    symbol->storage.size = variable->size;
    memset(symbol->storage.host, 0, variable->size);
    if (lexer_accept(&lexer, "="))
        initialise(loader, &lexer, variable, symbol->storage.host);
    return true;
}

static enum ptx_status load(struct loader *loader, struct symbol *symbol)
{
    if (setjmp(loader->on_error)) {
        symbol->storage = (struct ptx_span){0};
        return PTX_INVALID_PTX;
    }
    return materialise(loader, symbol) ? PTX_OK : PTX_NOT_FOUND;
}

enum ptx_status globals_materialise(const struct module_index *index,
                                    const struct ptx_device *device, struct symbol *symbol)
{
    struct loader loader = {.index = index, .device = device};
    enum ptx_status status = load(&loader, symbol);

    arena_free(&loader.arena);
    return status;
}
