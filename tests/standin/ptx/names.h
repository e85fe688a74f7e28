/* tests/standin/ptx/names.h: a hash table from a name in a numbered scope to a pointer. A zeroed
 * table is empty. It lives in an arena, and borrows the characters of its names. */
#pragma once

#include "support.h"

#include <stdbool.h>

/* A piece of a longer string, with no terminator of its own. */
struct name {
    const char *characters;
    size_t length;
};

struct name_table {
    struct name_entry *entries;
    size_t capacity;
    size_t count;
};

struct name name_of(const char *string);
bool name_is(struct name name, const char *string);

void *names_find(const struct name_table *table, uint32_t scope, struct name name);
/* Replaces any earlier value. */
void names_put(struct name_table *table, struct arena *arena, uint32_t scope, struct name name,
               void *value);
