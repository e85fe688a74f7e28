/* report/picture/column.h: many short words as one JSON string, parted by spaces, with a run of one
 * word as WORD*COUNT. That is far smaller than an array, and holds nan, inf and 64-bit integers. */
#pragma once

#include "report/json.h"
#include "report/read/alloc.h"

enum { COLUMN_WORD_SIZE = 32 };

/* It must stay in place. */
struct column {
    struct text_builder text;
    char word[COLUMN_WORD_SIZE];
    uint64_t repeats;
    uint64_t last_number;
};

void columns_begin(struct column *columns, unsigned count);
void column_add(struct column *column, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds its difference from the number before, which makes a count one long run. */
void column_add_change(struct column *column, uint64_t number);

/* Ends each, and adds it to `object`. */
void columns_put(cJSON *object, const char *const *keys, struct column *columns, unsigned count);
