/* signatures/ptx/list.h: arrays that grow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        uint32_t count;                                                                            \
        uint32_t room;                                                                             \
    }

/* False when out of memory, or at a length that no real kernel needs. */
#define LIST_ADD(list, ...)                                                                        \
    (((list).items = list_grown((list).items, (list).count, &(list).room, sizeof *(list).items)),  \
     (list).count < (list).room && ((list).items[(list).count++] = (__VA_ARGS__), true))

static inline void *list_grown(void *items, uint32_t count, uint32_t *room, size_t item_size)
{
    enum { FIRST = 64, LONGEST = 1 << 23 };
    uint32_t wanted = *room ? 2 * *room : FIRST;
    void *grown = count == *room && wanted <= LONGEST ? realloc(items, wanted * item_size) : NULL;

    if (!grown)
        return items;
    *room = wanted;
    return grown;
}
