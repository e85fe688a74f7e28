/* Preloaded, it is an allocator whose blocks libc's cannot free, and which stops the process if it
 * is handed one of libc's. */
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void __libc_free(void *block);

struct header {
    void *whole;
    size_t size;
    uintptr_t seal;
    size_t zero; /* where libc's free looks for a size */
};

static struct header *header_of(void *block)
{
    struct header *header = (struct header *)block - 1;

    if (header->seal != ~(uintptr_t)block)
        abort();
    return header;
}

void *memalign(size_t alignment, size_t size)
{
    size_t room = sizeof(struct header) + alignment;
    char *whole = size <= SIZE_MAX - room ? __libc_malloc(room + size) : NULL;

    if (!whole)
        return NULL;
    char *block = whole + room - (uintptr_t)(whole + room) % alignment;

    ((struct header *)block)[-1] = (struct header){whole, size, ~(uintptr_t)block, 0};
    return block;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *malloc(size_t size)
{
    return memalign(16, size);
}

void free(void *block)
{
    if (block)
        __libc_free(header_of(block)->whole);
}

void *calloc(size_t count, size_t size)
{
    void *block = __builtin_mul_overflow(count, size, &size) ? NULL : memalign(16, size);

    return block ? memset(block, 0, size) : NULL;
}

size_t malloc_usable_size(void *block)
{
    return block ? header_of(block)->size : 0;
}

void *realloc(void *old, size_t size)
{
    size_t kept = malloc_usable_size(old);
    void *block = memalign(16, size);

    if (block && old) {
        memcpy(block, old, kept < size ? kept : size);
        free(old);
    }
    return block;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
