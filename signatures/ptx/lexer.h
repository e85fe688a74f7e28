/* signatures/ptx/lexer.h: the tokens of PTX, read from a string. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Any other character is a token whose kind is itself. */
enum { TOKEN_END = 0, TOKEN_NAME = 256, TOKEN_DOTTED, TOKEN_NUMBER, TOKEN_STRING };

struct token {
    int kind;
    uint32_t length;
    const char *text; /* without the dot of a directive or modifier */
};

struct lexer {
    struct token token;
    const char *rest;
};

struct lexer lexer_start(const char *text);

/* Each of these three moves past the token: always, if it is of this kind, or up to the next that
 * is. The last is false if the text ends first. */
struct token lexer_take(struct lexer *lexer);
bool lexer_accept(struct lexer *lexer, int kind);
bool lexer_skip_past(struct lexer *lexer, int kind);

/* From a `{` to just after its `}`, quickly. */
bool lexer_skip_block(struct lexer *lexer);

/* False for a float, and for what is no number. */
bool token_integer(struct token token, uint64_t *value);

static inline bool token_is(struct token token, const char *text)
{
    return token.text[0] == text[0] && strncmp(token.text, text, token.length) == 0 &&
           text[token.length] == '\0';
}

static inline bool tokens_equal(struct token a, struct token b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}
