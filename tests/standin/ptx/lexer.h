/* tests/standin/ptx/lexer.h: PTX tokens, one at a time. Tokens point into the text.
 *
 * Everything that reads PTX allocates from an arena, so a syntax error simply prints one line and
 * jumps to `on_error`. */
#pragma once

#include "names.h"

#include <setjmp.h>

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,      /* ld.global.u32, %tid.x, $L__BB0_1 */
    TOKEN_DIRECTIVE, /* .reg */
    TOKEN_INTEGER,
    TOKEN_FLOAT32,
    TOKEN_FLOAT64,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
};

struct token {
    enum token_kind kind;
    struct name text;
    uint64_t bits; /* of a number */
};

struct lexer {
    struct token token;
    jmp_buf *on_error;
};

struct lexer lexer_start(const char *text, jmp_buf *on_error);
_Noreturn void lexer_fail(const struct lexer *lexer, const char *problem);

/* Returns the current token and moves on. */
struct token lexer_next(struct lexer *lexer);
bool lexer_at(const struct lexer *lexer, const char *text);
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);
struct name lexer_word(struct lexer *lexer);
/* A number, with its minus sign applied. */
struct token lexer_number(struct lexer *lexer);
uint64_t lexer_integer(struct lexer *lexer);

/* These skip text without splitting it into tokens. */
void lexer_skip_line(struct lexer *lexer);
void lexer_skip_statement(struct lexer *lexer);
void lexer_skip_braces(struct lexer *lexer);
