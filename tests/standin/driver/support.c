#include "support.h"

#include "settings.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static void print_line(const char *format, va_list arguments)
{
    char message[1024];

    (void)vsnprintf(message, sizeof(message), format, arguments);
    (void)fprintf(stderr, "stand-in GPU: %s\n", message);
}

void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void stop(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);

    if (!memory)
        stop("out of host memory");
    return memory;
}

void *array_open_gap(void *items, size_t item_size, size_t count, size_t *capacity, size_t index)
{
    char *bytes = items;

    if (!bytes || count == *capacity) {
        *capacity = count ? 2 * count : 1;
        bytes = realloc(items, *capacity * item_size);
        if (!bytes)
            stop("out of host memory");
    }
    memmove(bytes + (index + 1) * item_size, bytes + index * item_size,
            (count - index) * item_size);
    return bytes;
}

void array_close_gap(void *items, size_t item_size, size_t count, size_t index)
{
    char *gap = (char *)items + index * item_size;

    memmove(gap, gap + item_size, (count - index - 1) * item_size);
}

/* The output function of SplitMix64. */
static uint64_t mix(uint64_t value)
{
    value += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

uint64_t seeded_hash(uint64_t value)
{
    return mix(mix(settings()->seed) + value);
}

void shuffle(void *items, size_t item_size, size_t count)
{
    static atomic_uint_fast64_t draws;

    for (; count > 1; count--) {
        char *last = (char *)items + (count - 1) * item_size;
        char *chosen = (char *)items + seeded_hash(draws++) % count * item_size;

        for (size_t i = 0; i < item_size; i++) {
            char byte = last[i];

            last[i] = chosen[i];
            chosen[i] = byte;
        }
    }
}

uint64_t monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * NANOSECONDS_PER_MS + (uint64_t)now.tv_nsec;
}
