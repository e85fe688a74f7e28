#include "report/read/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("phasediff: out of memory; record shorter runs\n", stderr);
        exit(2);
    }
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

void *must_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the least power of two that holds the count. */
    if ((count & (count - 1)) == 0)
        items = checked(reallocarray(items, count ? 2 * count : 1, size));
    memset((char *)items + count * size, 0, size);
    return items;
}
