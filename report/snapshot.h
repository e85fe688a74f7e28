/* report/snapshot.h: digests on the host, equal to a probe's, and what two snapshots differ in. */
#pragma once

#include <string.h>

#include "report/records.h"

struct span {
    uint64_t begin;
    uint64_t end;
};

static inline uint64_t load_bits(const void *bytes, uint64_t offset, uint32_t size)
{
    const char *at = (const char *)bytes + offset;
    uint64_t bits = 0;

    /* Constant lengths become plain loads. */
    switch (size) {
    case 1:
        return (unsigned char)*at;
    case 2:
        memcpy(&bits, at, 2);
        return bits;
    case 4:
        memcpy(&bits, at, 4);
        return bits;
    default:
        memcpy(&bits, at, 8);
        return bits;
    }
}

/* The length of `data`. */
uint64_t snapshot_bytes(const struct snapshot *snapshot);

/* The digests of `size` bytes, for the caller to free; NULL when out of memory. */
struct chunk_digest *digest_values(const void *values, uint64_t size, struct chunking chunking);

/* One hash of the whole region, the same for its values as for its digests. */
uint64_t snapshot_hash(const struct snapshot *snapshot);

/* From the first byte that differs to the last; empty if none. Both have one form and size. */
struct span snapshot_change(const struct snapshot *before, const struct snapshot *after);
