/* report/read/alloc.h: memory for the reading side, which has nothing to fall back on: when there
 * is none it says so and exits with status 2. */
#pragma once

#include <setjmp.h>
#include <stddef.h>
#include <stdio.h>

/* A library cannot exit. While this is set, the thread jumps there instead. */
extern _Thread_local jmp_buf *out_of_memory_handler;

void out_of_memory(void) __attribute__((noreturn));

void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Text that is printed piece by piece. The end gives it, for the caller to free. */
struct text_builder {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *text_begin(struct text_builder *builder) __attribute__((returns_nonnull));
char *text_end(struct text_builder *builder) __attribute__((returns_nonnull));

/* Makes room in `items` for one more after `count`, zeroed. Capacity follows from the count. */
void *must_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to an array that only ever grew this way, and gives its address. */
#define APPEND(items, count)                                                                       \
    ((items) = must_grow(items, count, sizeof *(items)), &(items)[(count)++])
