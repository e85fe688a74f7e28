#include "lexer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_CHARACTERS = 60 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

/* Returns `at` itself where no comment starts. */
static const char *skip_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");

        return end ? end + 2 : at + strlen(at);
    }
    return at;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        while (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r')
            at++;

        const char *after = skip_comment(at);
        if (after == at)
            return at;
        at = after;
    }
}

static const char *skip_string(const char *at)
{
    at = strchrnul(at + 1, '"');
    return *at ? at + 1 : at;
}

static const char *skip_word(const char *at, bool with_dots)
{
    for (at++;; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_name_character(*at) && !(with_dots && *at == '.'))
            return at;
    }
}

static const char *scan_number(const char *at, struct token *token)
{
    int radix_letter = at[0] == '0' ? at[1] | ('a' - 'A') : 0;
    char *end;

    if (radix_letter == 'f' || radix_letter == 'd') {
        token->kind = radix_letter == 'f' ? TOKEN_FLOAT32 : TOKEN_FLOAT64;
        token->bits = strtoull(at + 2, &end, 16);
        return end;
    }
    token->kind = TOKEN_INTEGER;
    token->bits = radix_letter == 'b' ? strtoull(at + 2, &end, 2) : strtoull(at, &end, 0);
    if (*end == '.' || *end == 'e') {
        double value = strtod(at, &end);

        token->kind = TOKEN_FLOAT64;
        memcpy(&token->bits, &value, sizeof value);
    }
    return *end == 'U' ? end + 1 : end;
}

static void scan_from(struct lexer *lexer, const char *at)
{
    struct token token = {.kind = TOKEN_PUNCTUATION};

    at = skip_blanks(at);
    const char *end = at + 1;
    if (*at == '\0') {
        token.kind = TOKEN_END;
        end = at;
    } else if (is_digit(*at)) {
        end = scan_number(at, &token);
    } else if (*at == '.') {
        token.kind = TOKEN_DIRECTIVE;
        end = skip_word(at, false);
    } else if (*at == '%' || is_name_character(*at)) {
        token.kind = TOKEN_WORD;
        end = skip_word(at, true);
    } else if (*at == '"') {
        token.kind = TOKEN_STRING;
        end = skip_string(at);
    }
    token.text = (struct name){at, (size_t)(end - at)};
    lexer->token = token;
}

struct lexer lexer_start(const char *text, jmp_buf *on_error)
{
    struct lexer lexer = {.on_error = on_error};

    scan_from(&lexer, text);
    return lexer;
}

void lexer_fail(const struct lexer *lexer, const char *problem)
{
    const char *at = lexer->token.text.characters;
    size_t length = strcspn(at, "\n");

    fprintf(stderr, "stand-in GPU: invalid PTX: %s at \"%.*s\"\n", problem,
            length < MAX_QUOTED_CHARACTERS ? (int)length : MAX_QUOTED_CHARACTERS, at);
    longjmp(*lexer->on_error, 1);
}

struct token lexer_next(struct lexer *lexer)
{
    struct token token = lexer->token;

    if (token.kind == TOKEN_END)
        lexer_fail(lexer, "the text ends early");
    scan_from(lexer, token.text.characters + token.text.length);
    return token;
}

bool lexer_at(const struct lexer *lexer, const char *text)
{
    return lexer->token.text.characters[0] == text[0] && name_is(lexer->token.text, text);
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
    if (!lexer_at(lexer, text))
        return false;
    lexer_next(lexer);
    return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
    char problem[MAX_QUOTED_CHARACTERS];

    if (lexer_accept(lexer, text))
        return;
    snprintf(problem, sizeof problem, "expected \"%s\"", text);
    lexer_fail(lexer, problem);
}

struct name lexer_word(struct lexer *lexer)
{
    if (lexer->token.kind != TOKEN_WORD)
        lexer_fail(lexer, "expected a name");
    return lexer_next(lexer).text;
}

struct token lexer_number(struct lexer *lexer)
{
    bool negative = lexer_accept(lexer, "-");
    enum token_kind kind = lexer->token.kind;

    if (kind != TOKEN_INTEGER && kind != TOKEN_FLOAT32 && kind != TOKEN_FLOAT64)
        lexer_fail(lexer, "expected a number");

    struct token number = lexer_next(lexer);
    if (negative && kind == TOKEN_INTEGER)
        number.bits = -number.bits;
    else if (negative)
        number.bits ^= UINT64_C(1) << (kind == TOKEN_FLOAT32 ? 31 : 63);
    return number;
}

uint64_t lexer_integer(struct lexer *lexer)
{
    struct token number = lexer_number(lexer);

    if (number.kind != TOKEN_INTEGER)
        lexer_fail(lexer, "expected an integer");
    return number.bits;
}

void lexer_skip_line(struct lexer *lexer)
{
    scan_from(lexer, strchrnul(lexer->token.text.characters, '\n'));
}

void lexer_skip_statement(struct lexer *lexer)
{
    scan_from(lexer, strchrnul(lexer->token.text.characters, ';'));
    lexer_expect(lexer, ";");
}

void lexer_skip_braces(struct lexer *lexer)
{
    const char *at = lexer->token.text.characters;
    size_t depth = 0;

    do {
        at += strcspn(at, "{}/\"");
        if (*at == '\0')
            lexer_fail(lexer, "a brace is never closed");
        depth += *at == '{';
        depth -= *at == '}';

        const char *after = *at == '"' ? skip_string(at) : skip_comment(at);
        at = after == at ? at + 1 : after;
    } while (depth > 0);
    scan_from(lexer, at);
}
