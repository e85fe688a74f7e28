/* tests/standin/ptx/support.h: memory and text helpers. Running out of memory stops the process,
 * so none of them fails. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define PTX_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PTX_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Prints one line and aborts: for what the stand-in cannot do, as opposed to a program's error. */
_Noreturn void ptx_stop(const char *format, ...) PTX_PRINTF(1);

/* Zeroed memory, for free(). */
void *ptx_allocate(size_t size);

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

/* Zeroed memory that is freed all at once. A zeroed arena is empty. */
struct arena {
    struct arena_chunk *newest;
};

void *arena_allocate(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const char *characters, size_t length);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
/* Returns `items`, moved if need be to make room for item number `count`. An array must grow by
 * this call alone, one item at a time. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);
void arena_free(struct arena *arena);

/* A growing string. A zeroed one is empty; the owner frees `characters`. */
struct text {
    char *characters;
    size_t length;
    size_t capacity;
};

void text_append(struct text *text, const char *format, ...) PTX_PRINTF(2);
void text_vappend(struct text *text, const char *format, va_list arguments);
void text_truncate(struct text *text, size_t length);
