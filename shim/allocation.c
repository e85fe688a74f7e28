/* shim/allocation.c: the linker sends the core's allocations through here. A table that has lost an
 * entry could make a report look whole when it is not, so any failure ends the recording. Callers
 * need only get by without the memory. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "shim/recorder.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
static void *heed(void *block)
{
    if (!block)
        recorder_note_no_memory();
    return block;
}

__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(strdup) __real_strdup, __wrap_strdup;
__typeof__(strndup) __real_strndup, __wrap_strndup;
__typeof__(tsearch) __real_tsearch, __wrap_tsearch;

/* An allocator may answer a request for nothing with NULL. */
void *__wrap_malloc(size_t size)
{
    return heed(__real_malloc(size ? size : 1));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return heed(count && size ? __real_calloc(count, size) : __real_calloc(1, 1));
}

void *__wrap_realloc(void *block, size_t size)
{
    return heed(__real_realloc(block, size ? size : 1));
}

char *__wrap_strdup(const char *text)
{
    return heed(__real_strdup(text));
}

char *__wrap_strndup(const char *text, size_t length)
{
    return heed(__real_strndup(text, length));
}

void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    return heed(__real_tsearch(key, root, compare));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
