#include "signatures/ptx/lexer.h"

#include <stdlib.h>

/* Not <ctype.h>, which follows the program's locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c)
{
    return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' || c == '$';
}

static const char *after_comment(const char *at)
{
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return at;
    if (at[1] == '/')
        return strchrnul(at, '\n');

    const char *end = strstr(at + 2, "*/");

    return end ? end + 2 : at + strlen(at);
}

static const char *after_space(const char *at)
{
    for (const char *before = NULL; at != before;) {
        while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            at++;
        before = at;
        at = after_comment(at);
    }
    return at;
}

static const char *after_string(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

/* A modifier may have parts, as in .L2::evict_last. */
static const char *after_word(const char *at, int kind)
{
    for (at++;; at++) {
        if (kind == TOKEN_DOTTED && at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_name_part(*at) && !(kind == TOKEN_NUMBER && *at == '.'))
            return at;
    }
}

struct token lexer_take(struct lexer *lexer)
{
    struct token taken = lexer->token;
    const char *at = after_space(lexer->rest);
    int kind = (unsigned char)*at;

    if (*at == '.' && is_name_part(at[1])) {
        kind = TOKEN_DOTTED;
        at++;
    } else if (is_name_part(*at) || *at == '%') {
        kind = is_digit(*at) ? TOKEN_NUMBER : TOKEN_NAME;
    }
    if (*at == '"') {
        kind = TOKEN_STRING;
        lexer->rest = after_string(at);
    } else {
        lexer->rest = kind >= TOKEN_NAME ? after_word(at, kind) : at + (kind != TOKEN_END);
    }
    lexer->token = (struct token){kind, (uint32_t)(lexer->rest - at), at};
    return taken;
}

struct lexer lexer_start(const char *text)
{
    struct lexer lexer = {.rest = text};

    lexer_take(&lexer);
    return lexer;
}

bool lexer_accept(struct lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    lexer_take(lexer);
    return true;
}

bool lexer_skip_past(struct lexer *lexer, int kind)
{
    while (lexer->token.kind != TOKEN_END)
        if (lexer_take(lexer).kind == kind)
            return true;
    return false;
}

bool lexer_skip_block(struct lexer *lexer)
{
    const char *at = lexer->rest;

    for (size_t depth = 1; depth > 0;) {
        at += strcspn(at, "{}/\"");
        if (!*at)
            return false;
        depth += (*at == '{') - (*at == '}');

        const char *next = *at == '"' ? after_string(at) : after_comment(at);

        at = next == at ? at + 1 : next;
    }
    *lexer = lexer_start(at);
    return true;
}

bool token_integer(struct token token, uint64_t *value)
{
    char *end;

    if (token.kind != TOKEN_NUMBER)
        return false;
    *value = strtoull(token.text, &end, 0);
    return end + (*end == 'U') == token.text + token.length;
}
