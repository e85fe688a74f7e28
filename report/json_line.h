/* report/json_line.h: prints a record as it is built. The records of operations come by the hundred
 * thousand a second, and a tree of cJSON items for each would set the pace of a recording.
 *
 * Keys and words are the project's own, and are not escaped. A key is NULL inside an array. Once
 * memory has run out, `failed` stays set and nothing more is added. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty line. `text` has no NUL, and is for the owner to free. */
struct json_line {
    char *text;
    size_t length;
    size_t capacity;
    bool failed;
};

/* `bracket` is one of {}[]. */
void line_open(struct json_line *line, const char *key, char bracket);
void line_close(struct json_line *line, char bracket);

void line_count(struct json_line *line, const char *key, uint64_t count);
void line_integer(struct json_line *line, const char *key, int64_t integer);
void line_counts(struct json_line *line, const char *key, const uint32_t *counts, unsigned length);
void line_hex(struct json_line *line, const char *key, uint64_t value);
void line_word(struct json_line *line, const char *key, const char *word);
void line_literal(struct json_line *line, const char *key, const char *literal);

static inline void line_flag(struct json_line *line, const char *key, bool set)
{
    if (set)
        line_literal(line, key, "true");
}

static inline void line_count_unless_zero(struct json_line *line, const char *key, uint64_t count)
{
    if (count)
        line_count(line, key, count);
}
