#include "report/read/alloc.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local jmp_buf *out_of_memory_handler;

void out_of_memory(void)
{
    if (out_of_memory_handler)
        longjmp(*out_of_memory_handler, 1);
    fputs("phasediff: out of memory; record shorter runs\n", stderr);
    exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *must_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

char *must_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

FILE *text_begin(struct text_builder *builder)
{
    builder->stream = checked(open_memstream(&builder->text, &builder->size));
    return builder->stream;
}

char *text_end(struct text_builder *builder)
{
    bool failed = ferror(builder->stream);

    return checked(fclose(builder->stream) != 0 || failed ? NULL : builder->text);
}

void *must_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the least power of two that holds the count. */
    if ((count & (count - 1)) == 0)
        items = checked(reallocarray(items, count ? 2 * count : 1, size));
    memset((char *)items + count * size, 0, size);
    return items;
}
