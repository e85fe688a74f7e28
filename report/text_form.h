/* report/text_form.h: what every reader of JSON checks before it trusts a parser with the text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITESPACE " \t\r\n"

/* What a file that starts like this is and what to do, as in "is UTF-16; convert it to UTF-8". NULL
 * if it is none of the forms that are known not to be read. */
const char *text_refuse_form(const char *head, size_t size);

/* Goes by brackets and quotes alone, through the first value. */
struct text_outline {
    const char *too_deep; /* the bracket that nests deeper than MAX_JSON_DEPTH, or NULL */
    bool is_open;         /* the text ends inside a string, a list or an object */
};

struct text_outline text_outline_of(const char *text, const char *end);
