/* report/inspect/table.h: rows for a person, in aligned columns, or for a program, as one JSON
 * object with an item a line. */
#pragma once

#include <stdio.h>

#include "report/json.h"

struct table {
    const char *const *titles;
    unsigned columns;
    char **cells;
    size_t cell_count;
};

#define TABLE(titles) ((struct table){titles, sizeof(titles) / sizeof *(titles), NULL, 0})

/* Takes over the text of the next cell, which may be NULL. Rows fill from left to right. */
void table_add(struct table *table, char *text);

/* Also frees the cells. A column with none filled is left out. */
void table_print(struct table *table, FILE *out);

struct json_list {
    FILE *out;
    bool has_items;
};

struct json_list json_list_begin(FILE *out, const char *key);
void json_list_add(struct json_list *list, cJSON *item);
void json_list_end(struct json_list *list);

/* The columns that valid UTF-8 takes up, at one a character. */
size_t text_width(const char *text);
