#include "signatures/ptx/index.h"

#include "signatures/ptx/list.h"

struct definition {
    struct token name;
    const char *start;
    bool is_kernel;
};

struct ptx_index {
    char *text;
    LIST(struct definition) definitions;
};

/* Stops at the body, or at what follows a mere declaration. A result's list precedes the name. */
static bool read_header(struct lexer *lexer, struct token *name)
{
    size_t depth = 0;

    for (int kind; (kind = lexer->token.kind) != TOKEN_END; lexer_take(lexer)) {
        if (kind == '{' || kind == ';')
            return kind == '{' && name->text;
        if (kind == TOKEN_DOTTED && token_is(lexer->token, "pragma")) {
            lexer_take(lexer);
            while (lexer->token.kind == TOKEN_STRING || lexer->token.kind == ',')
                lexer_take(lexer);
        }
        depth += (kind == '(') - (kind == ')');
        if (kind == TOKEN_NAME && depth == 0 && !name->text)
            *name = lexer->token;
    }
    return false;
}

static bool read_module(struct ptx_index *index)
{
    struct lexer lexer = lexer_start(index->text);
    uint64_t address_bits = 0;

    while (lexer.token.kind != TOKEN_END) {
        if (lexer.token.kind == '{') {
            if (!lexer_skip_block(&lexer))
                return false;
            continue;
        }

        struct token token = lexer_take(&lexer);

        if (token.kind != TOKEN_DOTTED)
            continue;
        if (token_is(token, "address_size"))
            token_integer(lexer.token, &address_bits);

        struct definition found = {.start = token.text + token.length,
                                   .is_kernel = token_is(token, "entry")};

        if ((found.is_kernel || token_is(token, "func")) && read_header(&lexer, &found.name) &&
            !LIST_ADD(index->definitions, found))
            return false;
    }
    return address_bits == 64;
}

static int by_name(const void *left, const void *right)
{
    struct token a = ((const struct definition *)left)->name;
    struct token b = ((const struct definition *)right)->name;

    return a.length == b.length ? memcmp(a.text, b.text, a.length) : a.length < b.length ? -1 : 1;
}

struct ptx_index *ptx_index_create(char *text)
{
    struct ptx_index *index = text ? calloc(1, sizeof *index) : NULL;

    if (!index) {
        free(text);
        return NULL;
    }
    index->text = text;
    if (!read_module(index)) {
        ptx_index_free(index);
        return NULL;
    }
    if (index->definitions.count)
        qsort(index->definitions.items, index->definitions.count, sizeof(struct definition),
              by_name);
    return index;
}

void ptx_index_free(struct ptx_index *index)
{
    if (!index)
        return;
    free(index->text);
    free(index->definitions.items);
    free(index);
}

const char *ptx_index_find(const struct ptx_index *index, struct token name, bool is_kernel)
{
    const struct definition *all = index->definitions.items;
    uint32_t count = index->definitions.count;
    const struct definition *found =
        count ? bsearch(&(struct definition){.name = name}, all, count, sizeof *all, by_name)
              : NULL;

    if (!found || (found > all && by_name(found, found - 1) == 0) ||
        (found + 1 < all + count && by_name(found, found + 1) == 0))
        return NULL;
    return found->is_kernel == is_kernel ? found->start : NULL;
}

bool ptx_index_next_kernel(const struct ptx_index *index, uint32_t *at, struct token *name)
{
    while (*at < index->definitions.count) {
        const struct definition *definition = &index->definitions.items[(*at)++];

        *name = definition->name;
        if (definition->is_kernel)
            return true;
    }
    return false;
}
