#include "support.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 64 * 1024, SHORT_TEXT_BYTES = 256 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t used;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void ptx_stop(const char *format, ...)
{
    struct text message = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vappend(&message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "stand-in GPU: %s\n", message.characters);
    abort();
}

static void *require_memory(void *memory)
{
    if (!memory) {
        fputs("stand-in GPU: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *ptx_allocate(size_t size)
{
    return require_memory(calloc(1, size ? size : 1));
}

void *arena_allocate(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk = arena->newest;

    size = align_up(size, alignof(max_align_t));
    if (!chunk || chunk->size - chunk->used < size) {
        size_t chunk_size = size > CHUNK_BYTES ? size : CHUNK_BYTES;

        chunk = ptx_allocate(sizeof *chunk + chunk_size);
        chunk->older = arena->newest;
        chunk->size = chunk_size;
        arena->newest = chunk;
    }
    chunk->used += size;
    return chunk->bytes + chunk->used - size;
}

char *arena_copy(struct arena *arena, const char *characters, size_t length)
{
    return memcpy(arena_allocate(arena, length + 1), characters, length);
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    char short_text[SHORT_TEXT_BYTES];
    va_list first_try;

    va_copy(first_try, arguments);
    size_t length = (size_t)vsnprintf(short_text, sizeof short_text, format, first_try);
    va_end(first_try);
    if (length < sizeof short_text)
        return arena_copy(arena, short_text, length);

    char *long_text = arena_allocate(arena, length + 1);
    vsnprintf(long_text, length + 1, format, arguments);
    return long_text;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count == 0)
        return arena_allocate(arena, item_size);
    /* The capacity is the count rounded up to a power of two. */
    if (count & (count - 1))
        return items;
    return memcpy(arena_allocate(arena, 2 * count * item_size), items, count * item_size);
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_chunk *older = arena->newest->older;

        free(arena->newest);
        arena->newest = older;
    }
}

static void text_reserve(struct text *text, size_t extra)
{
    if (text->capacity - text->length > extra)
        return;
    text->capacity = 2 * (text->length + extra + 1);
    text->characters = require_memory(realloc(text->characters, text->capacity));
}

void text_vappend(struct text *text, const char *format, va_list arguments)
{
    va_list first_try;

    text_reserve(text, SHORT_TEXT_BYTES);
    size_t room = text->capacity - text->length;
    va_copy(first_try, arguments);
    size_t length = (size_t)vsnprintf(text->characters + text->length, room, format, first_try);
    va_end(first_try);
    if (length >= room) {
        text_reserve(text, length);
        vsnprintf(text->characters + text->length, length + 1, format, arguments);
    }
    text->length += length;
}

void text_append(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vappend(text, format, arguments);
    va_end(arguments);
}

void text_truncate(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->characters[length] = '\0';
    }
}
