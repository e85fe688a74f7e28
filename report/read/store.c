#include "report/read/store.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/scratch.h"
#include "report/records.h"

enum {
    LARGE = 1 << 20,
    SMALLEST_CHUNK = 1 << 12,
    LARGEST_CHUNK = 1 << 26,
    ALIGNMENT = 8,
};

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        out_of_memory();
    return bytes;
}

void *store_alloc(size_t count, size_t size)
{
    void *items = bytes_of(count, size) >= LARGE ? scratch_map(count * size) : NULL;

    return items ? items : must_alloc(count, size);
}

void store_free(void *items)
{
    if (!scratch_unmap(items))
        free(items);
}

void *store_grow(void *items, size_t count, size_t size)
{
    if ((count & (count - 1)) != 0 || bytes_of(2 * count, size) < LARGE)
        return must_grow(items, count, size);
    void *grown = memcpy(store_alloc(2 * count, size), items, count * size);

    store_free(items);
    return grown;
}

/* A sanitizer sees an overrun only past the end of an allocation. */
static size_t next_chunk_size(const struct pool *pool, size_t bytes)
{
#ifdef __SANITIZE_ADDRESS__
    (void)pool;
    return bytes;
#else
    return larger(bytes, smaller(larger(2 * pool->chunk_size, SMALLEST_CHUNK), LARGEST_CHUNK));
#endif
}

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    size_t bytes = (bytes_of(count, size) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    if (!pool->chunk_count || bytes > pool->chunk_size - pool->used) {
        char **chunk = APPEND(pool->chunks, pool->chunk_count);

        pool->chunk_size = next_chunk_size(pool, bytes);
        pool->used = 0;
        *chunk = store_alloc(pool->chunk_size, 1);
    }
    pool->used += bytes;
    return pool->chunks[pool->chunk_count - 1] + (pool->used - bytes);
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->chunk_count; i++)
        store_free(pool->chunks[i]);
    free(pool->chunks);
    *pool = (struct pool){0};
}
