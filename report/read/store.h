/* report/read/store.h: memory for what grows with a run's length. A large piece lies in scratch
 * memory where there is any, and is best gone through in order. All is zeroed, and a failure is
 * that of must_alloc. */
#pragma once

#include <stddef.h>

void *store_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* It takes what must_alloc gave, too. */
void store_free(void *items);

/* As must_grow and APPEND. */
void *store_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define STORE_APPEND(items, count)                                                                 \
    ((items) = store_grow(items, count, sizeof *(items)), &(items)[(count)++])

/* Small pieces that are freed together. It starts zeroed. */
struct pool {
    char **chunks;
    size_t chunk_count;
    size_t chunk_size; /* of the last */
    size_t used;
};

void *pool_alloc(struct pool *pool, size_t count, size_t size) __attribute__((returns_nonnull));
void pool_free(struct pool *pool);
