/* report/unpacker.h: reads a file from its start, and unpacks it if it is gzip or zstd. Content
 * decides that, not the name. Nothing here exits or prints, so the shim can use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct unpacker;

enum { PACKED_SUFFIX_COUNT = 2 };

/* What the compressors add to a name. */
extern const char *const packed_suffixes[PACKED_SUFFIX_COUNT];

/* The length of `path` without such a suffix. */
size_t unpacked_name_length(const char *path);

/* Takes over `fd`. NULL leaves the cause in errno, also that of a negative `fd`. */
struct unpacker *unpacker_open(int fd);
void unpacker_close(struct unpacker *file);

bool unpacker_is_packed(const struct unpacker *file);

/* Gives less than `size` only at the end, or at a fault. */
size_t unpacker_read(struct unpacker *file, void *buffer, size_t size);

enum unpacker_fault {
    UNPACKER_SOUND,
    UNPACKER_UNREADABLE,
    UNPACKER_CUT,
    UNPACKER_DAMAGED,
    UNPACKER_TOO_LARGE,
};

struct unpacker_state {
    enum unpacker_fault fault;
    int error;        /* the errno, if it is unreadable */
    char reason[120]; /* as in "its gzip data is cut short" */
};

/* A checksum comes last, so only a file that was read to its end is known to be sound. */
const struct unpacker_state *unpacker_state(const struct unpacker *file);
