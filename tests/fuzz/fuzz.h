/* tests/fuzz/fuzz.h: what the libFuzzer harnesses share. scripts/fuzz builds and runs them. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition),       \
                    abort()))

/* With a NUL after it, for free(). */
static inline char *copy_of(const uint8_t *data, size_t size)
{
    char *copy = calloc(1, size + 1);

    REQUIRE(copy);
    return memcpy(copy, data, size);
}
