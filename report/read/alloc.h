/* report/read/alloc.h: memory for the reading side, which has nothing to fall back on: when there
 * is none it says so and exits with status 2. */
#pragma once

#include <stddef.h>

void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Makes room in `items` for one more after `count`, zeroed. Capacity follows from the count. */
void *must_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to an array that only ever grew this way, and gives its address. */
#define APPEND(items, count)                                                                       \
    ((items) = must_grow(items, count, sizeof *(items)), &(items)[(count)++])
