#include "report/json_line.h"

#include <stdlib.h>
#include <string.h>

/* A comma, a key's quotes and colon, and the longest number with its sign or quotes. */
enum { ROOM_FOR_A_VALUE = 32, MAX_DIGITS = 20 };

static bool grow(struct json_line *line, size_t room)
{
    size_t capacity = 2 * (line->length + room);
    char *text = line->failed ? NULL : realloc(line->text, capacity);

    line->failed = !text;
    line->capacity = text ? capacity : 0;
    line->text = text ? text : line->text;
    return text != NULL;
}

/* Writes what comes before a value, and gives the place for it, or NULL. */
static char *begin_value(struct json_line *line, const char *key, size_t extra)
{
    size_t key_length = key ? strlen(key) : 0;
    size_t room = key_length + extra + ROOM_FOR_A_VALUE;

    if (line->length + room > line->capacity && !grow(line, room))
        return NULL;
    char *at = line->text + line->length;

    if (line->length && at[-1] != '{' && at[-1] != '[')
        *at++ = ',';
    if (key) {
        *at++ = '"';
        at = mempcpy(at, key, key_length);
        at = mempcpy(at, "\":", 2);
    }
    return at;
}

static void end_value(struct json_line *line, const char *end)
{
    line->length = (size_t)(end - line->text);
}

static inline char *put_digits(char *at, uint64_t value, unsigned base)
{
    char digits[MAX_DIGITS];
    unsigned count = 0;

    do
        digits[count++] = "0123456789abcdef"[value % base];
    while (value /= base);
    while (count)
        *at++ = digits[--count];
    return at;
}

void line_open(struct json_line *line, const char *key, char bracket)
{
    line_literal(line, key, (char[]){bracket, '\0'});
}

void line_close(struct json_line *line, char bracket)
{
    if (line->length < line->capacity || grow(line, 1))
        line->text[line->length++] = bracket;
}

void line_count(struct json_line *line, const char *key, uint64_t count)
{
    char *at = begin_value(line, key, 0);

    if (at)
        end_value(line, put_digits(at, count, 10));
}

void line_integer(struct json_line *line, const char *key, int64_t integer)
{
    char *at = begin_value(line, key, 0);

    if (at && integer < 0)
        *at++ = '-';
    if (at)
        end_value(line, put_digits(at, integer < 0 ? -(uint64_t)integer : (uint64_t)integer, 10));
}

void line_counts(struct json_line *line, const char *key, const uint32_t *counts, unsigned length)
{
    line_open(line, key, '[');
    for (unsigned i = 0; i < length; i++)
        line_count(line, NULL, counts[i]);
    line_close(line, ']');
}

void line_hex(struct json_line *line, const char *key, uint64_t value)
{
    char *at = begin_value(line, key, 0);

    if (!at)
        return;
    *at++ = '"';
    at = put_digits(at, value, 16);
    *at++ = '"';
    end_value(line, at);
}

void line_word(struct json_line *line, const char *key, const char *word)
{
    size_t length = strlen(word);
    char *at = begin_value(line, key, length);

    if (!at)
        return;
    *at++ = '"';
    at = mempcpy(at, word, length);
    *at++ = '"';
    end_value(line, at);
}

void line_literal(struct json_line *line, const char *key, const char *literal)
{
    size_t length = strlen(literal);
    char *at = begin_value(line, key, length);

    if (at)
        end_value(line, mempcpy(at, literal, length));
}
