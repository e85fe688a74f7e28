/* tests/fuzz/fuzz.h: what the libFuzzer harnesses share. scripts/fuzz builds and runs them. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

/* With a NUL after it, for free(). */
static inline char *text_of(const uint8_t *data, size_t size)
{
    char *copy = calloc(1, size + 1);

    REQUIRE(copy);
    return memcpy(copy, data, size);
}

/* Writes a file in TMPDIR, which must be this process's own. The path lasts until the next call. */
static inline const char *save_as(const char *name, const uint8_t *data, size_t size)
{
    static char path[PATH_MAX];

    REQUIRE(getenv("TMPDIR"));
    snprintf(path, sizeof path, "%s/%s", getenv("TMPDIR"), name);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    close(fd);
    return path;
}
