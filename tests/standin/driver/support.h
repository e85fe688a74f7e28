/* tests/standin/driver/support.h: stopping, allocation, growable arrays, mixing and time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define NANOSECONDS_PER_MS ((uint64_t)1000000)

/* Returns from the caller with the result of a step that failed. */
#define TRY(step)                                                                                  \
    do {                                                                                           \
        CUresult step_result = (step);                                                             \
        if (step_result != CUDA_SUCCESS)                                                           \
            return step_result;                                                                    \
    } while (0)

/* Prints one line to stderr. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints one line and aborts: for what is not implemented, and for undefined behaviour. */
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory. Running out stops the process. */
void *allocate(size_t size) __attribute__((returns_nonnull));

/* An array that is empty when zeroed. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define ARRAY_INSERT(array, index, value)                                                          \
    do {                                                                                           \
        size_t gap = (index);                                                                      \
        (array).items = array_open_gap((array).items, sizeof(*(array).items), (array).count++,     \
                                       &(array).capacity, gap);                                    \
        (array).items[gap] = (value);                                                              \
    } while (0)
#define ARRAY_REMOVE(array, index)                                                                 \
    array_close_gap((array).items, sizeof(*(array).items), (array).count--, (index))
#define ARRAY_SHUFFLE(array) shuffle((array).items, sizeof(*(array).items), (array).count)
#define ARRAY_PUSH(array, value) ARRAY_INSERT(array, (array).count, value)
#define ARRAY_ERASE(array, value)                                                                  \
    do {                                                                                           \
        for (size_t at = (array).count; at-- > 0;)                                                 \
            if ((array).items[at] == (value)) {                                                    \
                ARRAY_REMOVE(array, at);                                                           \
                break;                                                                             \
            }                                                                                      \
    } while (0)
#define ARRAY_FREE(array)                                                                          \
    do {                                                                                           \
        free((array).items);                                                                       \
        memset(&(array), 0, sizeof(array));                                                        \
    } while (0)

void *array_open_gap(void *items, size_t item_size, size_t count, size_t *capacity, size_t index)
    __attribute__((returns_nonnull));
void array_close_gap(void *items, size_t item_size, size_t count, size_t index);

/* A well-mixed function of `value` and the seed. */
uint64_t seeded_hash(uint64_t value);
/* Each call picks another order. */
void shuffle(void *items, size_t item_size, size_t count);

uint64_t monotonic_ns(void);

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* With unified addressing, host pointers travel as device addresses. */
static inline void *as_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}
